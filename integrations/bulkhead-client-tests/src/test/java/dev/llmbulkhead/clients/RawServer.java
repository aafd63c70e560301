package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A server on loopback that sends bytes which no well-behaved server would. */
final class RawServer implements Closeable {
  /**
   * A reply. Its strings hold one byte in each char.
   *
   * @param missing how many more bytes the head promises than are sent
   * @param piece how many bytes are sent at a time
   */
  record Script(int status, Map<String, String> headers, String body, int missing, int piece) {}

  private static final Pattern LENGTH = Pattern.compile("(?i)content-length: (\\d+)");

  private final ServerSocket socket = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  volatile Script script;
  volatile String received;

  RawServer() throws IOException {
    Thread.startVirtualThread(
        () -> {
          while (!socket.isClosed()) {
            try (Socket client = socket.accept()) {
              serve(client);
            } catch (IOException _) {
              // The client has left early, or the server is closed.
            }
          }
        });
  }

  String url() {
    return "http://127.0.0.1:" + socket.getLocalPort();
  }

  private void serve(Socket client) throws IOException {
    client.setTcpNoDelay(true);
    InputStream in = new BufferedInputStream(client.getInputStream());
    var request = new StringBuilder();
    while (request.indexOf("\r\n\r\n", Math.max(0, request.length() - 4)) < 0) {
      int next = in.read();
      if (next < 0) {
        return;
      }
      request.append((char) next);
    }
    Matcher length = LENGTH.matcher(request);
    received =
        new String(
            in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0), ISO_8859_1);

    Script reply = script;
    var head = new StringBuilder("HTTP/1.1 " + reply.status + " X\r\nconnection: close\r\n");
    reply.headers.forEach((name, value) -> head.append(name + ": " + value + "\r\n"));
    head.append("content-length: " + (reply.body.length() + reply.missing) + "\r\n\r\n");
    OutputStream out = client.getOutputStream();
    out.write(head.toString().getBytes(ISO_8859_1));
    byte[] body = reply.body.getBytes(ISO_8859_1);
    for (int at = 0; at < body.length; at += reply.piece) {
      out.write(body, at, Math.min(reply.piece, body.length - at));
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
