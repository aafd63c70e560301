package dev.llmbulkhead.matrix;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.File;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * {@code -Dmatrix} is {@code all}, {@code likely}, or a regular expression for names of launches.
 */
@EnabledIfSystemProperty(
    named = "matrix",
    matches = ".+",
    disabledReason = "The outside projects take minutes: run them with mvn -Pmatrix package")
@Execution(ExecutionMode.CONCURRENT)
class MatrixTest {
  private static final String CHOICE = System.getProperty("matrix");
  private static final Project CORE = Stacks.CORE.projects().findFirst().orElseThrow();
  private static final Set<Launch> PASSED = ConcurrentHashMap.newKeySet();

  private static List<Launch> launches;
  private static List<Path> ourJars;
  private static RedisServer redis;

  @BeforeAll
  static void resolveTheProjects() throws Exception {
    launches =
        Stacks.ALL.stream()
            .flatMap(Stack::projects)
            .flatMap(Launch::of)
            .filter(MatrixTest::isChosen)
            .toList();
    assertThat(launches).as("launches that match " + CHOICE).isNotEmpty();
    ourJars = Build.install();
    Project.resolve(
        Stream.concat(Stream.of(CORE), launches.stream().map(Launch::project)).distinct().toList());
    redis = RedisServer.start();
  }

  private static boolean isChosen(Launch launch) {
    return switch (CHOICE) {
      case "all" -> true;
      case "likely" -> launch.isLikelyToBreak();
      default -> Pattern.compile(CHOICE).matcher(launch.toString()).find();
    };
  }

  @AfterAll
  static void publishAFullPass() throws IOException {
    if (redis != null) {
      redis.close();
      if (CHOICE.equals("all") && PASSED.containsAll(launches)) {
        Files.writeString(VersionTable.PAGE, VersionTable.page());
      }
    }
  }

  @TestFactory
  Stream<DynamicTest> aCallAStreamAndABatchRun() {
    return launches.stream().map(launch -> dynamicTest(launch.toString(), () -> check(launch)));
  }

  private static void check(Launch launch) {
    try (var provider = SimulatedProvider.start()) {
      String output =
          launch.run(Pins.OPTION, "-Dprovider=" + provider.uri(), "-Dredis=" + redis.uri());

      long tokens =
          provider.calls().stream()
              .mapToLong(call -> call.inputTokens() + call.outputTokens())
              .sum();
      assertThat(output.lines())
          .contains(
              "%s settled %d calls at %d tokens"
                  .formatted(launch.jdk(), provider.calls().size(), tokens));
      assertThat(Pins.by("dev.llmbulkhead", output)).isEmpty();
      PASSED.add(launch);
    } catch (Exception | AssertionError e) {
      // Maven's report gives a dynamic test only a number.
      throw new AssertionError(launch + ": " + e.getMessage(), e);
    }
  }

  /** With one carrier, a thread that blocked while pinned in any other way would stop them all. */
  @Test
  void aCrowdedBulkheadNeverBlocksWhilePinnedOnJava21() throws Exception {
    String output =
        Jdk.JAVA_21.java(
            CORE.folder(),
            List.of(
                Pins.OPTION,
                "-Djdk.virtualThreadScheduler.parallelism=1",
                "-Djdk.virtualThreadScheduler.maxPoolSize=1",
                "-cp",
                String.join(File.pathSeparator, CORE.jars()),
                Path.of("src/test/programs/Crowd.java").toAbsolutePath().toString()));

    assertThat(Pins.by("dev.llmbulkhead", output)).isEmpty();
    assertThat(Pins.by("Crowd.pinOnPurpose", output)).hasSize(1);
  }

  /** A scanner reads every class, and stops at one that is too new or that needs a flag. */
  @Test
  void everyPublishedClassIsPlainJava21() throws IOException {
    for (Path jar : ourJars) {
      try (var archive = FileSystems.newFileSystem(jar);
          Stream<Path> files = Files.walk(archive.getPath("/"))) {
        for (Path file : files.filter(path -> path.toString().endsWith(".class")).toList()) {
          ClassModel model = ClassFile.of().parse(file);
          assertThat(List.of(model.majorVersion(), model.minorVersion()))
              .as("%s in %s", file, jar)
              .containsExactly(ClassFile.JAVA_21_VERSION, 0);
        }
      }
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "matrix", matches = "all|.*core.*")
  void jlinkOfJava21BuildsAnImageThatRuns(@TempDir Path folder) throws Exception {
    String modules =
        Launch.MODULE + ",dev.llmbulkhead.core,dev.llmbulkhead.estimators,dev.llmbulkhead.adaptive";
    String jlink = Jdk.JAVA_21.home().resolve("bin/jlink").toString();
    String path = new Launch(CORE, Jdk.JAVA_21, true).compile();
    Jdk.JAVA_21.runTool(
        folder, List.of(jlink, "-p", path, "--add-modules=" + modules, "--output=image"));

    try (var provider = SimulatedProvider.start()) {
      String java = folder.resolve("image/bin/java").toString();
      var command =
          List.of(
              java,
              "-Dprovider=" + provider.uri(),
              "-m",
              Launch.MODULE + "/" + Launch.MAIN,
              "ByHand");
      assertThat(Jdk.JAVA_21.runTool(folder, command)).contains("JAVA_21 settled");
    }
  }

  @Test
  void theReadmeRunsAsPastedInAMavenProject(@TempDir Path project) throws Exception {
    Files.copy(CORE.folder().resolve("pom.xml"), project.resolve("pom.xml"));
    pasteTheReadme(project);

    Build.maven(project, "org.apache.maven.plugins:maven-compiler-plugin:3.16.0:compile");

    String path =
        "target/classes" + File.pathSeparator + Files.readString(project.resolve(Build.JARS_FILE));
    assertThat(Jdk.JAVA_21.java(project, List.of("-cp", path, "QuickStart"))).contains("A summary");
  }

  @Test
  void theReadmeRunsAsPastedInAGradleProject(@TempDir Path project) throws Exception {
    Files.writeString(project.resolve("settings.gradle"), "");
    Files.writeString(
        project.resolve("build.gradle"),
        """
        plugins { id 'application' }
        repositories { mavenLocal() }
        dependencies { implementation 'dev.llmbulkhead:bulkhead-core:%s' }
        application { mainClass = 'QuickStart' }
        """
            .formatted(Build.VERSION));
    pasteTheReadme(project);

    var command =
        List.of(
            "gradle",
            "--no-daemon",
            "--offline",
            "-Dorg.gradle.jvmargs=" + String.join(" ", Jdk.QUICK_START),
            "--quiet",
            "-Dmaven.repo.local=" + Build.REPOSITORY,
            "run");
    assertThat(Jdk.JAVA_21.runTool(project, command)).contains("A summary");
  }

  private static void pasteTheReadme(Path project) throws IOException {
    var block =
        Pattern.compile("(?s)```java\n(.*?)```")
            .matcher(Files.readString(Build.ROOT.resolve("README.md")));
    assertThat(block.find()).isTrue();
    Path sources = Files.createDirectories(project.resolve("src/main/java"));
    Files.writeString(sources.resolve("QuickStart.java"), block.group(1));
  }
}
