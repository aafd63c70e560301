package dev.llmbulkhead.benchmarks.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.benchmarks.harness.MissingInput;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;

/** A {@code redis-server} of the benchmark's own, on a free loopback port. */
final class LocalRedis implements AutoCloseable {
  private final int port;
  private final Process process;

  /** Starts the server. */
  LocalRedis() throws IOException {
    String program = MissingInput.requireProgram("redis-server");
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    process =
        new ProcessBuilder(program, "--bind", "127.0.0.1", "--port", "" + port, "--save", "")
            .redirectErrorStream(true)
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    BufferedReader log = process.inputReader(UTF_8);
    if (log.lines().noneMatch(line -> line.contains("Ready to accept connections"))) {
      throw new IOException("redis-server ended before it was ready");
    }
  }

  String uri() {
    return "redis://127.0.0.1:" + port;
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
