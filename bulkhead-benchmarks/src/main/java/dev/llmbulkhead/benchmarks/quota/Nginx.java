package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.MissingInput;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * An nginx of the benchmark's own, on free loopback ports, with a {@code limit_req} on each path.
 */
final class Nginx implements AutoCloseable {
  private static final String REPLY =
      "{\"choices\":[{\"finish_reason\":\"stop\"}],\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":1}}";

  private final String program = MissingInput.requireProgram("nginx");
  private final int port = freePort();
  private final Path folder = Files.createTempDirectory("nginx");
  private final Process process;

  /** A limit, whose excess calls get a bare 429. */
  record Zone(String name, int perSecond, int burst) {}

  Nginx(List<Zone> zones) throws IOException, InterruptedException {
    int backend = freePort();
    var declared = new StringBuilder();
    var paths = new StringBuilder();
    for (Zone zone : zones) {
      declared.append(
          "limit_req_zone $server_port zone=%s:1m rate=%dr/s;\n"
              .formatted(zone.name(), zone.perSecond()));
      String burst = zone.burst() == 0 ? "" : " burst=%d nodelay".formatted(zone.burst());
      paths.append(
          "location /%s/ { limit_req zone=%s%s; proxy_pass http://127.0.0.1:%d; }\n"
              .formatted(zone.name(), zone.name(), burst, backend));
    }
    Files.writeString(
        folder.resolve("nginx.conf"),
        """
        daemon off; master_process off; pid nginx.pid; error_log stderr crit;
        events { worker_connections 4096; }
        http {
          access_log off; keepalive_requests 1000000; limit_req_status 429;
          client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
          %s
          server { listen 127.0.0.1:%d; %s }
          server { listen 127.0.0.1:%d; default_type application/json; return 200 '%s'; }
        }
        """
            .formatted(declared, port, paths, backend, REPLY));
    process =
        new ProcessBuilder(program, "-p", folder.toString(), "-c", "nginx.conf")
            .inheritIO()
            .start();
    while (!Files.exists(folder.resolve("nginx.pid"))) {
      if (process.waitFor(20, TimeUnit.MILLISECONDS)) {
        throw new IOException("nginx ended before it was ready");
      }
    }
  }

  static int freePort() throws IOException {
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return free.getLocalPort();
    }
  }

  URI chat(Zone zone) {
    return URI.create("http://127.0.0.1:%d/%s/v1/chat/completions".formatted(port, zone.name()));
  }

  @Override
  public void close() throws IOException {
    process.destroy();
    process.onExit().join();
    Files.deleteIfExists(folder.resolve("nginx.conf"));
    Files.deleteIfExists(folder);
  }
}
