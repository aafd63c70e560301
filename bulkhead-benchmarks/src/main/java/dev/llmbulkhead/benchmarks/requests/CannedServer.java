package dev.llmbulkhead.benchmarks.requests;

import static java.net.http.HttpRequest.BodyPublishers.ofByteArray;
import static java.nio.charset.StandardCharsets.UTF_8;
import static jdk.net.ExtendedSocketOptions.TCP_QUICKACK;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Passes its first request on to the simulated provider, and then gives every request that reply in
 * one write, so that a call's time is mostly the client's.
 */
final class CannedServer implements Closeable {
  private static final String LENGTH = "Content-Length:";

  private final ServerSocket socket = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"));
  private final URI provider;
  private final CompletableFuture<Exchange> first = new CompletableFuture<>();

  @SuppressWarnings("ArrayRecordComponent")
  private record Exchange(byte[] request, String replyType, byte[] replyBody, byte[] wholeReply) {}

  private record Head(String path, int length) {}

  CannedServer(URI provider) throws IOException {
    this.provider = provider;
    Thread.ofPlatform().daemon().start(this::acceptAll);
  }

  URI uri() {
    return URI.create("http://127.0.0.1:" + socket.getLocalPort());
  }

  byte[] request() {
    return first.join().request;
  }

  /** Returns the reply's JSON, or that of each of its events. */
  List<byte[]> replyObjects() {
    Exchange exchange = first.join();
    if (exchange.replyType.contains("amazon.eventstream")) {
      return payloads(ByteBuffer.wrap(exchange.replyBody));
    }
    if (!exchange.replyType.contains("event-stream")) {
      return List.of(exchange.replyBody);
    }
    return new String(exchange.replyBody, UTF_8)
        .lines()
        .filter(line -> line.startsWith("data: {"))
        .map(line -> line.substring("data: ".length()).getBytes(UTF_8))
        .toList();
  }

  /** A frame of AWS is two lengths and a checksum, headers, the payload and another checksum. */
  private static List<byte[]> payloads(ByteBuffer frames) {
    List<byte[]> payloads = new ArrayList<>();
    for (int at = 0; at < frames.limit(); at += frames.getInt(at)) {
      int headers = frames.getInt(at + 4);
      byte[] payload = new byte[frames.getInt(at) - headers - 16];
      frames.get(at + 12 + headers, payload);
      payloads.add(payload);
    }
    return payloads;
  }

  private void acceptAll() {
    try {
      while (true) {
        Socket client = socket.accept();
        Thread.ofPlatform().daemon().start(() -> serve(client));
      }
    } catch (IOException _) {
      // The server is closed.
    }
  }

  private void serve(Socket client) {
    try (client) {
      client.setTcpNoDelay(true);
      InputStream in = new BufferedInputStream(client.getInputStream());
      for (Head head; (head = readHead(in)) != null; ) {
        if (first.isDone()) {
          skip(client, in, head.length);
        } else {
          first.complete(askProvider(head.path, in.readNBytes(head.length)));
        }
        client.getOutputStream().write(first.join().wholeReply);
      }
    } catch (IOException | InterruptedException _) {
      // The client has left.
    }
  }

  /** OkHttp holds a large body's last packet back for an acknowledgement, which Linux delays. */
  private static void skip(Socket client, InputStream in, int length) throws IOException {
    boolean hurry = length > 8_000 && client.supportedOptions().contains(TCP_QUICKACK);
    for (long left = length; left > 0; ) {
      if (hurry) {
        client.setOption(TCP_QUICKACK, true);
      }
      long some = Math.clamp(in.available(), 1, left);
      in.skipNBytes(some);
      left -= some;
    }
  }

  private Exchange askProvider(String path, byte[] body) throws IOException, InterruptedException {
    try (HttpClient client = HttpClient.newHttpClient()) {
      var post = HttpRequest.newBuilder(provider.resolve(path)).POST(ofByteArray(body));
      HttpResponse<byte[]> reply = client.send(post.build(), BodyHandlers.ofByteArray());
      String type = reply.headers().firstValue("content-type").orElseThrow();
      String head =
          """
          HTTP/1.1 200 OK
          content-type: %s
          content-length: %d
          x-ratelimit-limit-requests: 1000000000
          x-ratelimit-remaining-requests: 999999999
          x-ratelimit-reset-requests: 1ms
          x-ratelimit-limit-tokens: 100000000000
          x-ratelimit-remaining-tokens: 99999999000
          x-ratelimit-reset-tokens: 1ms

          """
              .formatted(type, reply.body().length);
      var whole = new ByteArrayOutputStream();
      whole.write(head.replace("\n", "\r\n").getBytes(UTF_8));
      whole.write(reply.body());
      return new Exchange(body, type, reply.body(), whole.toByteArray());
    }
  }

  /** Returns null if there are no more requests. */
  private static @Nullable Head readHead(InputStream in) throws IOException {
    String path = "";
    int length = 0;
    var line = new StringBuilder();
    for (int next; (next = in.read()) >= 0; ) {
      if (next != '\n') {
        line.append((char) next);
        continue;
      }
      String header = line.toString().strip();
      line.setLength(0);
      if (header.isEmpty()) {
        return new Head(path, length);
      }
      path = path.isEmpty() ? header.split(" ", -1)[1] : path;
      if (header.regionMatches(true, 0, LENGTH, 0, LENGTH.length())) {
        length = Integer.parseInt(header.substring(LENGTH.length()).strip());
      }
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
