package dev.llmbulkhead.benchmarks.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where the figures were measured. */
final class Machine {
  private Machine() {}

  static String describe() throws IOException {
    return "%s, %d cores, %s, %s %s"
        .formatted(
            processor(),
            Runtime.getRuntime().availableProcessors(),
            System.getProperty("os.name"),
            System.getProperty("java.vm.name"),
            Runtime.version());
  }

  private static String processor() throws IOException {
    String architecture = System.getProperty("os.arch");
    Path linux = Path.of("/proc/cpuinfo");
    if (!Files.exists(linux)) {
      return architecture;
    }
    return Files.readAllLines(linux).stream()
        .filter(line -> line.startsWith("model name"))
        .map(line -> line.substring(line.indexOf(':') + 1).strip())
        .findFirst()
        .orElse(architecture);
  }
}
