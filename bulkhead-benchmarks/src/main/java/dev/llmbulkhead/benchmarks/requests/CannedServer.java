package dev.llmbulkhead.benchmarks.requests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;

/**
 * Gives every request the same reply in one write, so that a call's time is mostly the client's.
 */
final class CannedServer implements Closeable {
  private static final String LENGTH = "Content-Length:";

  private final ServerSocket socket = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"));
  private final byte[] reply;

  CannedServer(String contentType, String body) throws IOException {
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
            .formatted(contentType, body.getBytes(UTF_8).length);
    reply = (head.replace("\n", "\r\n") + body).getBytes(UTF_8);
    Thread.ofPlatform().daemon().start(this::acceptAll);
  }

  URI uri() {
    return URI.create("http://127.0.0.1:" + socket.getLocalPort() + "/v1/chat/completions");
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
      for (long length; (length = readHead(in)) >= 0; ) {
        in.skipNBytes(length);
        client.getOutputStream().write(reply);
      }
    } catch (IOException _) {
      // The client has left.
    }
  }

  /** Returns the length of the body that follows, or -1 if there are no more requests. */
  private static long readHead(InputStream in) throws IOException {
    long length = 0;
    var line = new StringBuilder();
    for (int next; (next = in.read()) >= 0; ) {
      if (next != '\n') {
        line.append((char) next);
        continue;
      }
      String header = line.toString().strip();
      line.setLength(0);
      if (header.isEmpty()) {
        return length;
      }
      if (header.regionMatches(true, 0, LENGTH, 0, LENGTH.length())) {
        length = Long.parseLong(header.substring(LENGTH.length()).strip());
      }
    }
    return -1;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
