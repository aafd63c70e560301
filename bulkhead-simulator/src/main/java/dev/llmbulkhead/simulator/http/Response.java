package dev.llmbulkhead.simulator.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.util.Map;

/** The writing side of one exchange. Everything reaches the socket at once, unbuffered. */
public final class Response {
  private final Socket socket;

  Response(Socket socket) {
    this.socket = socket;
  }

  /** Sends a whole JSON reply. */
  public void send(int status, Map<String, String> headers, String json) throws IOException {
    write(head(status, headers, json) + json);
  }

  /** Announces a JSON reply, but sends only the first half of it. */
  public void sendHalf(Map<String, String> headers, String json) throws IOException {
    write(head(200, headers, json) + json.substring(0, json.length() / 2));
  }

  /** Starts a stream of server-sent events. */
  public void startStream(Map<String, String> headers) throws IOException {
    write(head(200, headers, "text/event-stream; charset=utf-8", "transfer-encoding: chunked"));
  }

  /** Sends part of a stream, which must not be empty. */
  public void sendChunk(String events) throws IOException {
    write(chunk(events));
  }

  /** Sends the last part of a stream. */
  public void endStream(String events) throws IOException {
    write(chunk(events) + chunk(""));
  }

  /** Closes the connection, whatever has been sent. */
  public void drop() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String head(int status, Map<String, String> headers, String json) {
    return head(
        status, headers, "application/json", "content-length: " + json.getBytes(UTF_8).length);
  }

  private static String head(int status, Map<String, String> headers, String type, String framing) {
    var head = new StringBuilder("HTTP/1.1 " + status + (status == 200 ? " OK" : " Error"));
    if (!headers.containsKey("content-type")) {
      head.append("\r\ncontent-type: ").append(type);
    }
    headers.forEach((name, value) -> head.append("\r\n").append(name).append(": ").append(value));
    return head.append("\r\n").append(framing).append("\r\n\r\n").toString();
  }

  private static String chunk(String text) {
    return Integer.toHexString(text.getBytes(UTF_8).length) + "\r\n" + text + "\r\n";
  }

  private void write(String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(UTF_8));
  }
}
