package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One server process on a free loopback port. It keeps nothing on disk but its configuration. */
final class Node implements AutoCloseable {
  static final String HOST = "127.0.0.1";
  static final String PROGRAM = System.getProperty("redis.server", "redis-server");
  private static final Set<Integer> PORTS_GIVEN = ConcurrentHashMap.newKeySet();

  final int port = freePort();
  private final List<String> command = new ArrayList<>();
  private final Path log;
  private Process process;

  /** Starts a server with these lines in its configuration. */
  Node(String... lines) {
    try {
      Path folder = Files.createTempDirectory(Path.of("target"), "node").toAbsolutePath();
      String settings =
          "bind %s\nport %d\ndir \"%s\"\nsave \"\"\n%s\n"
              .formatted(HOST, port, folder, String.join("\n", lines));
      command.add(PROGRAM);
      command.add(Files.writeString(folder.resolve("node.conf"), settings).toString());
      if (settings.contains("sentinel monitor")) {
        command.add("--sentinel");
      }
      log = folder.resolve("log");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    start();
  }

  /** Returns a free port below those that the system hands out, so it stays free over a restart. */
  static int freePort() {
    while (true) {
      int port = 12_000 + (int) (Math.random() * 20_000);
      try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        if (PORTS_GIVEN.add(port)) {
          return port;
        }
      } catch (IOException taken) {
        // Try another.
      }
    }
  }

  void start() {
    try {
      process =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    Eventually.holds("a reply from the server that logs to " + log, () -> !say("PING").isEmpty());
  }

  /** Sends an inline command, and returns the raw reply; empty if the server is not there. */
  String say(String inline) {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.getOutputStream().write((inline + "\r\n").getBytes(UTF_8));
      var reply = new byte[65_536];
      return new String(reply, 0, Math.max(0, socket.getInputStream().read(reply)), UTF_8);
    } catch (IOException down) {
      return "";
    }
  }

  void signal(String name) {
    signal(process, name);
  }

  static void signal(Process target, String name) {
    try {
      new ProcessBuilder("sh", "-c", "kill -" + name + " " + target.pid()).start().onExit().join();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
