package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LargeBodiesTest {
  @Test
  void aHundredOf4MbOrOneOf100MbPassInASmallHeap(@TempDir Path folder) throws Exception {
    Path log = folder.resolve("log");
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                LargeBodies.class.getName(),
                folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      int status = jvm.waitFor();
      assertThat(status).as(Files.readString(log)).isZero();
    } finally {
      jvm.destroyForcibly();
    }

    var copiesKept = new Properties();
    copiesKept.load(new StringReader(Files.readString(log)));
    assertThat(Double.valueOf(copiesKept.getProperty("files"))).isLessThan(0.05);
    assertThat(Double.valueOf(copiesKept.getProperty("huge"))).isLessThan(0.05);
    // A stream may work only once, so it is kept. The rest is the waiting thread's.
    assertThat(Double.valueOf(copiesKept.getProperty("streams"))).isLessThan(1.3);
  }
}
