package dev.llmbulkhead.matrix;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** One way to compile and start a project. */
record Launch(Project project, Jdk jdk, boolean modular) {
  static final String MODULE = "com.example.app";
  static final String MAIN = MODULE + ".App";

  /**
   * Gives each order of dependencies both JDKs and both paths. Between them the two orders give a
   * version every pairing of JDK and path, in half the runs of the full product.
   */
  static Stream<Launch> of(Project project) {
    boolean hasModule = !project.stack().modules.isEmpty();
    boolean oursFirst = project.order() == Project.Order.OURS_FIRST;
    return Stream.of(
        new Launch(project, Jdk.JAVA_21, hasModule && oursFirst),
        new Launch(project, Jdk.JAVA_25, hasModule && !oursFirst));
  }

  boolean isLikelyToBreak() {
    return jdk == Jdk.JAVA_21
        && project.order() == Project.Order.OURS_LAST
        && project.stack().likelyToBreak.contains(project.version());
  }

  /** Compiles the project, and returns the path of its classes and jars. */
  String compile() throws IOException {
    Path classes = Files.createTempDirectory(project.folder(), "classes");
    String jars =
        project.jars().stream()
            .filter(jar -> !modular || !isExcludedAsAModule(jar))
            .collect(joining(File.pathSeparator));
    var arguments =
        new ArrayList<>(List.of("--release=21", "-proc:none", "-d", classes.toString()));
    arguments.addAll(List.of(modular ? "-p" : "-cp", jars));
    Stream.concat(Stream.of("App", "Client", "AddOn"), project.stack().programs.stream())
        .forEach(name -> arguments.add("src/test/programs/" + name + ".java"));
    if (modular) {
      String requires =
          project.stack().modules.stream().map("requires %s; "::formatted).collect(joining());
      String declaration = "open module " + MODULE + " { " + requires + "}";
      arguments.add(Files.writeString(classes.resolve("module-info.java"), declaration).toString());
    }
    var errors = new StringWriter();
    var out = new PrintWriter(errors, true);
    int status =
        ToolProvider.findFirst("javac")
            .orElseThrow()
            .run(out, out, arguments.toArray(String[]::new));
    assertThat(status).withFailMessage("%s", errors).isZero();
    return classes + File.pathSeparator + jars;
  }

  /** Runs the project with these options, and returns what it printed. */
  String run(String... options) throws IOException, InterruptedException {
    var arguments = new ArrayList<>(List.of(options));
    // A client that ignored its base URL must not find the real provider.
    arguments.add("-Djdk.net.hosts.file=" + Path.of("src/test/hosts").toAbsolutePath());
    if (modular) {
      arguments.addAll(project.stack().moduleOptions);
      arguments.addAll(List.of("-p", compile(), "-m", MODULE + "/" + MAIN));
    } else {
      arguments.addAll(List.of("-cp", compile(), MAIN));
    }
    arguments.addAll(project.stack().programs);
    return jdk.java(project.folder(), arguments);
  }

  private boolean isExcludedAsAModule(String jar) {
    String file = Path.of(jar).getFileName().toString();
    return project.stack().noModules.stream().anyMatch(name -> file.matches(name + "-\\d.*"));
  }

  @Override
  public String toString() {
    return project.id() + " " + jdk + (modular ? " module path" : " class path");
  }
}
