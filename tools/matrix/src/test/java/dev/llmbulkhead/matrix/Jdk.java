package dev.llmbulkhead.matrix;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Runs programs. Each method returns what the program printed, and fails unless it succeeded. */
enum Jdk {
  JAVA_21,
  JAVA_25;

  private static final Duration PROGRAM_LIMIT = Duration.ofMinutes(2);

  /** Long enough for a first run's downloads. */
  private static final Duration TOOL_LIMIT = Duration.ofMinutes(15);

  static final List<String> QUICK_START = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  Path home() {
    String home = this == JAVA_25 ? System.getProperty("java.home") : System.getenv("JAVA21_HOME");
    assertThat(home).as("JAVA21_HOME, which must name a JDK 21").isNotBlank();
    return Path.of(home);
  }

  String java(Path folder, List<String> arguments) throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of(home().resolve("bin/java").toString()));
    command.addAll(QUICK_START);
    command.addAll(arguments);
    return run(folder, command, PROGRAM_LIMIT);
  }

  /** Runs a tool, such as Maven, with this JDK as its {@code JAVA_HOME}. */
  String runTool(Path folder, List<String> command) throws IOException, InterruptedException {
    return run(folder, command, TOOL_LIMIT);
  }

  private String run(Path folder, List<String> command, Duration limit)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile(folder, "output", ".log");
    var builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().put("JAVA_HOME", home().toString());
    builder
        .environment()
        .merge("MAVEN_OPTS", String.join(" ", QUICK_START), (own, ours) -> own + " " + ours);
    Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      boolean ended = process.waitFor(limit);
      String output = Files.readString(log);
      assertThat(ended).withFailMessage("Still running after %s:%n%s", limit, output).isTrue();
      assertThat(process.exitValue()).withFailMessage("Failed in %s:%n%s", folder, output).isZero();
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
