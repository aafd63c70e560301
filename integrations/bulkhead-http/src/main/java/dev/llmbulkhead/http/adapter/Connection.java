package dev.llmbulkhead.http.adapter;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Closes a reply once, and if possible not beside a read.
 *
 * <p>Over HTTP/1.1, OkHttp fails such a close and leaves the connection open, so the model would
 * write on. The reader therefore closes when its read returns. Over HTTP/2 the close works, so it
 * is still tried if a read that cannot be broken has stalled.
 */
final class Connection {
  private static final Executor ONCE_STALLED =
      CompletableFuture.delayedExecutor(1, SECONDS, Thread::startVirtualThread);

  private final Runnable close;
  private final Runnable breakRead;
  private boolean reading;
  private boolean closeDue;
  private boolean closed;

  /** {@code breakRead} tries to make a read under way return. */
  Connection(Runnable close, Runnable breakRead) {
    this.close = close;
    this.breakRead = breakRead;
  }

  synchronized void beginRead() throws IOException {
    if (closeDue) {
      throw new IOException("closed");
    }
    reading = true;
  }

  void endRead() {
    synchronized (this) {
      reading = false;
      if (!closeDue) {
        return;
      }
    }
    closeNow();
  }

  void close() {
    boolean besideRead;
    synchronized (this) {
      closeDue = true;
      besideRead = reading;
    }
    if (!besideRead) {
      closeNow();
    } else {
      breakRead.run();
      ONCE_STALLED.execute(() -> Abort.runQuietly(this::closeNow));
    }
  }

  private void closeNow() {
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
    }
    close.run();
  }
}
