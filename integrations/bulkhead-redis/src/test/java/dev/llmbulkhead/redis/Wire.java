package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** The network between one client and the test's server, which a test can break. */
final class Wire implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final Map<Integer, ServerSocket> entrances = new ConcurrentHashMap<>();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private volatile boolean cut;
  private volatile boolean unplugged;
  private volatile Predicate<String> losesReplyTo = _ -> false;

  /** How many replies were lost on purpose. */
  final AtomicInteger lostReplies = new AtomicInteger();

  /** Returns the port that leads to the node on {@code port}. */
  int route(int port) {
    return entrances.computeIfAbsent(port, this::listen).getLocalPort();
  }

  /** Silently drops all traffic. Connections that lose any stay dead, as behind a firewall. */
  void cut() {
    cut = true;
  }

  /** Breaks all connections so that the client notices, and takes no new ones. */
  void unplug() {
    unplugged = true;
    try {
      for (Socket socket : sockets) {
        socket.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void mend() {
    cut = false;
    unplugged = false;
  }

  /** Lets the next matching command through, and breaks its connection in place of the reply. */
  void loseReplyTo(Predicate<String> command) {
    losesReplyTo = command;
  }

  private ServerSocket listen(int port) {
    try {
      var entrance = new ServerSocket(0, 50, LOOPBACK);
      Thread.ofPlatform().daemon().start(() -> accept(entrance, port));
      return entrance;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void accept(ServerSocket entrance, int port) {
    try {
      while (true) {
        Socket client = entrance.accept();
        var connection = new Connection(client, new Socket(LOOPBACK, port));
        Thread.ofPlatform().daemon().start(() -> connection.pump(true));
        Thread.ofPlatform().daemon().start(() -> connection.pump(false));
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private final class Connection {
    private final Socket client;
    private final Socket server;
    private volatile boolean dead;
    private volatile boolean doomed;

    Connection(Socket client, Socket server) throws IOException {
      this.client = client;
      this.server = server;
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      sockets.add(client);
      sockets.add(server);
    }

    void pump(boolean toServer) {
      var buffer = new byte[65_536];
      try (Socket from = toServer ? client : server;
          Socket to = toServer ? server : client) {
        for (int n; (n = from.getInputStream().read(buffer)) > 0 && !unplugged; ) {
          if (cut) {
            dead = true;
          }
          if (!toServer && doomed) {
            lostReplies.incrementAndGet();
            return;
          }
          var text = new String(buffer, 0, n, ISO_8859_1);
          if (toServer && losesReplyTo.test(text)) {
            losesReplyTo = _ -> false;
            doomed = true;
          }
          if (!dead) {
            to.getOutputStream().write(buffer, 0, n);
          }
        }
      } catch (IOException closed) {
        // The other direction ended it.
      }
    }
  }

  @Override
  public void close() throws IOException {
    for (ServerSocket entrance : entrances.values()) {
      entrance.close();
    }
    unplug();
  }
}
