package dev.llmbulkhead.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs a user's project outside the checkout, with nothing but bulkhead-core and what it brings.
 */
class ConsumerTest {
  enum Launch {
    MODULE_PATH,
    CLASS_PATH
  }

  private static final String LIBRARY = Checkout.libraryPath();

  @TempDir static Path project;

  @BeforeAll
  static void compile() throws IOException {
    var arguments = new ArrayList<>(List.of("-Werror", "-p", LIBRARY, "-d", project.toString()));
    Checkout.files("examples/src/test/consumer/**.java").forEach(f -> arguments.add(f.toString()));
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    assertThat(javac.run(System.out, System.err, arguments.toArray(String[]::new))).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void theQuickStartNeedsNoFlagAndPrintsNoWarning(Launch launch) throws Exception {
    assertThat(run(launch, "QuickStart"))
        .containsExactly("answered with 1 in flight, then 0 tokens held");
  }

  @ParameterizedTest
  @EnumSource
  void aDeadlineAndABatchNeedNoFlagAndInheritScopedValues(Launch launch) throws Exception {
    assertThat(run(launch, "ScopedFeatures"))
        .containsExactly("inherited", "inherited", "0 in flight");
  }

  private static List<String> run(Launch launch, String program) throws Exception {
    String path = project + File.pathSeparator + LIBRARY;
    String main = "com.example.app." + program;
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        switch (launch) {
          case MODULE_PATH -> List.of("-p", path, "-m", "com.example.app/" + main);
          case CLASS_PATH -> List.of("-cp", path, main);
        });
    var builder = new ProcessBuilder(command).directory(project.toFile()).redirectErrorStream(true);
    // These could bring a flag in unseen, and the JVM announces them in its output.
    builder.environment().keySet().removeIf(name -> name.matches(".*JAVA_(TOOL_)?OPTIONS"));
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output.lines().toList();
  }
}
