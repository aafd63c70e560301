package dev.llmbulkhead.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each archive is this module's {@code src/main/java} as it was released. Never edit one. */
class ReleasedExamplesTest {
  @ParameterizedTest
  @ValueSource(strings = "0.1.0")
  void stillCompile(String version, @TempDir Path classes) throws IOException {
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    var options = List.of("-Werror", "-p", Checkout.libraryPath(), "-d", classes.toString());
    var errors = new StringWriter();

    try (var archive =
            FileSystems.newFileSystem(Path.of("src/test/resources/examples-" + version + ".zip"));
        Stream<Path> files = Files.walk(archive.getPath("/"));
        var manager = javac.getStandardFileManager(null, null, UTF_8)) {
      var sources =
          manager.getJavaFileObjectsFromPaths(files.filter(Files::isRegularFile).toList());
      javac.getTask(errors, manager, null, options, null, sources).call();
    }

    assertThat(errors.toString()).isEmpty();
    assertThat(classes.resolve("dev/llmbulkhead/examples/demo/Demo.class")).exists();
  }
}
