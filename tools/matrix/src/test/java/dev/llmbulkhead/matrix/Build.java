package dev.llmbulkhead.matrix;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What this build has packaged, in a Maven repository that leaves the user's own without it. */
final class Build {
  static final String VERSION = System.getProperty("bulkhead.version");
  static final Path ROOT = Path.of("../..").toAbsolutePath().normalize();
  static final Path WORK = Path.of("target", "projects").toAbsolutePath();
  static final Path REPOSITORY = Path.of("target", "repository").toAbsolutePath();
  static final String JARS_FILE = "jars.txt";

  private static final Path OUR_GROUP = Path.of("dev", "llmbulkhead");

  private Build() {}

  /** Installs our poms and jars, and returns the jars. */
  static List<Path> install() throws IOException {
    // Surefire sets this property to the repository of the running build.
    Path downloads = Path.of(System.getProperty("localRepository"));
    shareDownloads(downloads, Path.of(""));
    shareDownloads(downloads, OUR_GROUP.getParent());

    install(ROOT.resolve("pom.xml"), "llm-bulkhead", "pom");
    var jars = new ArrayList<Path>();
    for (Path module : publishedModules()) {
      String id = module.getFileName().toString();
      install(module.resolve("pom.xml"), id, "pom");
      if (!id.equals("bulkhead-bom")) {
        jars.add(install(module.resolve("target/" + id + "-" + VERSION + ".jar"), id, "jar"));
      }
    }
    return jars;
  }

  private static List<Path> publishedModules() throws IOException {
    var modules = new ArrayList<Path>();
    for (Path parent : List.of(ROOT, ROOT.resolve("integrations"))) {
      try (var folders = Files.newDirectoryStream(parent, "bulkhead-*")) {
        for (Path folder : folders) {
          if (!Files.readString(folder.resolve("pom.xml")).contains("<unpublished>true")) {
            modules.add(folder);
          }
        }
      }
    }
    return modules;
  }

  /** Runs these goals in a project, and writes the jars that it runs with to {@link #JARS_FILE}. */
  static void maven(Path project, String... goals) throws IOException, InterruptedException {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("maven.home"), "bin", "mvn").toString());
    command.addAll(List.of("--batch-mode", "--quiet", "-Dmaven.repo.local=" + REPOSITORY));
    command.addAll(List.of(goals));
    command.add("org.apache.maven.plugins:maven-dependency-plugin:3.9.0:build-classpath");
    command.addAll(List.of("-DincludeScope=runtime", "-Dmdep.outputFile=" + JARS_FILE));
    Jdk.JAVA_25.runTool(project, command);
  }

  private static Path install(Path file, String artifact, String extension) throws IOException {
    assertThat(file).as("the matrix needs every module packaged").exists();
    Path folder = REPOSITORY.resolve(OUR_GROUP).resolve(artifact).resolve(VERSION);
    Path target =
        Files.createDirectories(folder).resolve(artifact + "-" + VERSION + "." + extension);
    return Files.copy(file, target, REPLACE_EXISTING);
  }

  private static void shareDownloads(Path downloads, Path parent) throws IOException {
    Files.createDirectories(REPOSITORY.resolve(parent));
    try (Stream<Path> folders = Files.list(downloads.resolve(parent))) {
      for (Path group : folders.map(downloads::relativize).toList()) {
        if (!OUR_GROUP.startsWith(group) && !Files.exists(REPOSITORY.resolve(group))) {
          Files.createSymbolicLink(REPOSITORY.resolve(group), downloads.resolve(group));
        }
      }
    }
  }
}
