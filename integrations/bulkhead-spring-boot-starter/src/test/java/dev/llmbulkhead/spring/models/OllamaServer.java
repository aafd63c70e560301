package dev.llmbulkhead.spring.models;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Answers Ollama's own chat API. Like the simulated provider, it calls an offered tool once. */
final class OllamaServer implements AutoCloseable {
  /** Each request's headers and body. */
  final List<String> requests = new CopyOnWriteArrayList<>();

  volatile boolean fails;
  private final HttpServer server;

  OllamaServer() {
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/api/chat", this::chat);
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private void chat(HttpExchange exchange) throws IOException {
    String request = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    requests.add(exchange.getRequestHeaders().entrySet() + request);
    if (fails) {
      exchange.sendResponseHeaders(500, -1);
      exchange.close();
      return;
    }
    boolean callsTool = request.contains("\"count\"") && !request.contains("\"role\":\"tool\"");
    String says =
        callsTool
            ? "\"content\":\"\",\"tool_calls\":[{\"function\":{\"name\":\"count\",\"arguments\":{}}}]"
            : "\"content\":\"So the ship keeps every\"";
    byte[] reply =
        """
        {"model":"mistral","message":{"role":"assistant",%s},"done":true,"done_reason":"stop",\
        "prompt_eval_count":9,"eval_count":5}
        """
            .formatted(says)
            .getBytes(UTF_8);
    String type = request.contains("\"stream\":true") ? "application/x-ndjson" : "application/json";
    exchange.getResponseHeaders().set("content-type", type);
    exchange.sendResponseHeaders(200, reply.length);
    try (var body = exchange.getResponseBody()) {
      body.write(reply);
    }
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
