package dev.llmbulkhead.benchmarks.quota;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** llama.cpp's server, from the path, on loopback and one thread. */
final class LlamaServer implements AutoCloseable {
  private final int port = Nginx.freePort();
  private final Process process;

  LlamaServer(String model, int slots) throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of("llama-server", "-m", model));
    String options =
        "--offline --host 127.0.0.1 --port %d -np %d -c 4096 -t 1 --threads-http 128 --cache-ram 0 --chat-template chatml"
            .formatted(port, slots);
    command.addAll(List.of(options.split(" ", -1)));
    process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
    try (var client = HttpClient.newHttpClient()) {
      while (!isReady(client)) {
        if (process.waitFor(100, TimeUnit.MILLISECONDS)) {
          throw new IOException("This ended before it was ready: " + String.join(" ", command));
        }
      }
    }
  }

  private boolean isReady(HttpClient client) throws InterruptedException {
    try {
      var request = HttpRequest.newBuilder(uri("/health")).build();
      return client.send(request, BodyHandlers.discarding()).statusCode() == 200;
    } catch (IOException notListening) {
      return false;
    }
  }

  URI uri(String path) {
    return URI.create("http://127.0.0.1:" + port + path);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
