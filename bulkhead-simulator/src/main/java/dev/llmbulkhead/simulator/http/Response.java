package dev.llmbulkhead.simulator.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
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

  /** Sends what {@link #sendHalf} left out. */
  public void sendRest(String json) throws IOException {
    write(json.substring(json.length() / 2));
  }

  /** Starts a stream of a media type. */
  public void startStream(Map<String, String> headers, String type) throws IOException {
    write(head(200, headers, type, "transfer-encoding: chunked"));
  }

  /** Sends part of a stream, which must not be empty. */
  public void sendChunk(byte[] events) throws IOException {
    socket.getOutputStream().write(chunk(events).getBytes(ISO_8859_1));
  }

  /** Sends the last part of a stream. */
  public void endStream(byte[] events) throws IOException {
    socket.getOutputStream().write((chunk(events) + chunk(new byte[0])).getBytes(ISO_8859_1));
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

  /** Each char stands for one byte. */
  private static String chunk(byte[] bytes) {
    return Integer.toHexString(bytes.length) + "\r\n" + new String(bytes, ISO_8859_1) + "\r\n";
  }

  private void write(String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(UTF_8));
  }
}
