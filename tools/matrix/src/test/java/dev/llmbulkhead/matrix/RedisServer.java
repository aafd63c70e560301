package dev.llmbulkhead.matrix;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;

/** A server on loopback that stores nothing. */
record RedisServer(Process process, String uri) implements AutoCloseable {
  static RedisServer start() throws IOException {
    int port;
    try (var free = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Process process =
        new ProcessBuilder("redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "")
            .redirectErrorStream(true)
            .start();
    if (process.inputReader().lines().noneMatch(line -> line.contains("Ready to accept"))) {
      throw new IOException("redis-server did not start on port " + port);
    }
    return new RedisServer(process, "redis://127.0.0.1:" + port);
  }

  @Override
  public void close() {
    process.destroy();
  }
}
