package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A server of chats whose first reply stalls halfway. The simulator holds a plain one back whole.
 */
final class HalfwayServer implements Closeable {
  private static final byte[] BODY =
      "{\"choices\":[{\"message\":{\"role\":\"assistant\",\"content\":\"%s\"}}]}"
          .formatted(Scenario.TEXT)
          .getBytes(UTF_8);

  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final AtomicInteger answered = new AtomicInteger();

  HalfwayServer() throws IOException {
    server.createContext("/", this::answer);
    server.start();
  }

  URI uri() {
    return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
  }

  boolean hasStalled() {
    return answered.get() > 0;
  }

  private void answer(HttpExchange exchange) throws IOException {
    exchange.getRequestBody().readAllBytes();
    exchange.getResponseHeaders().add("content-type", "application/json");
    exchange.sendResponseHeaders(200, BODY.length);
    exchange.getResponseBody().write(BODY, 0, hasStalled() ? BODY.length : BODY.length / 2);
    exchange.getResponseBody().flush();
    if (answered.getAndIncrement() > 0) {
      exchange.close();
    }
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
