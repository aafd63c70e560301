package dev.llmbulkhead.simulator.http;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;

/**
 * An HTTP/1.1 server on virtual threads.
 *
 * <p>The JDK's own server learns that a client has gone only by writing to it, and tests must see
 * that while a reply is held back. Here each connection keeps reading while its handler runs, and
 * interrupts the handler when the client leaves.
 */
public final class LoopbackServer implements AutoCloseable {
  /** Answers one request. It is interrupted if the connection closes first. */
  public interface Handler {
    /** Writes the reply, or drops the connection. */
    void handle(Request request, Response response) throws IOException, InterruptedException;
  }

  private static final String HOST = "127.0.0.1";
  private static final int BACKLOG = 8192;

  private final ExecutorService threads =
      Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("simulated-provider").factory());
  private final ServerSocket listener;
  private final Handler handler;

  /** Starts listening on a free port. */
  public LoopbackServer(Handler handler) {
    this.handler = handler;
    try {
      listener = new ServerSocket(0, BACKLOG, InetAddress.ofLiteral(HOST));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    threads.execute(this::acceptAll);
  }

  /** Returns the server's address, with no path. */
  public URI uri() {
    return URI.create("http://" + HOST + ":" + listener.getLocalPort());
  }

  /** Closes the port and every connection, and waits for the handlers to end. */
  @Override
  public void close() {
    // Interrupting a virtual thread closes the socket that it is blocked on.
    threads.shutdownNow();
    threads.close();
    try {
      listener.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void acceptAll() {
    while (!threads.isShutdown()) {
      try {
        start(listener.accept());
      } catch (IOException _) {
        // Closing, or out of file descriptors until some connection ends.
        LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
      }
    }
  }

  private void start(Socket socket) throws IOException {
    try {
      threads.execute(() -> serve(socket));
    } catch (RejectedExecutionException _) {
      socket.close();
    }
  }

  private void serve(Socket socket) {
    Future<?> answering = CompletableFuture.completedFuture(null);
    try (socket) {
      socket.setTcpNoDelay(true);
      var in = new BufferedInputStream(socket.getInputStream(), 2048);
      while (true) {
        Request request = Request.read(in);
        answering.get();
        answering = threads.submit(() -> answer(request, new Response(socket)));
      }
    } catch (IOException
        | InterruptedException
        | ExecutionException
        | RejectedExecutionException _) {
      // One side has closed the connection.
    } finally {
      answering.cancel(true);
    }
  }

  private void answer(Request request, Response response) {
    try {
      handler.handle(request, response);
    } catch (IOException | InterruptedException _) {
      response.drop();
    } catch (RuntimeException | Error e) {
      response.drop();
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    }
  }
}
