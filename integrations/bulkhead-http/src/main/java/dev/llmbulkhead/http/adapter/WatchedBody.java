package dev.llmbulkhead.http.adapter;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** A reply's body that shows its bytes to an attempt, and ends that however the reading ends. */
final class WatchedBody extends InputStream {
  private static final Duration ERROR_PATIENCE = Duration.ofSeconds(1);

  private final InputStream body;
  private final Connection connection;
  private final Attempt attempt;
  private final RequestHead head;
  private final Cleaner.Cleanable closing;

  /** Whether this is the body of an error, and nobody has begun to read it. */
  private final AtomicBoolean unreadError;

  WatchedBody(
      InputStream body, Connection connection, Attempt attempt, RequestHead head, boolean isError) {
    this.head = head;
    this.body = body;
    this.connection = connection;
    this.attempt = attempt;
    this.unreadError = new AtomicBoolean(isError);
    // A reply that is dropped unclosed gives its capacity back when it is collected.
    this.closing = Collected.closes(this, closeBoth(connection, attempt));
    attempt.onCancel(closing::clean);
  }

  private static Runnable closeBoth(Connection connection, Attempt attempt) {
    return () -> {
      try (attempt) {
        connection.close();
      }
    };
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    unreadError.set(false);
    try {
      int count = readConnection(bytes, offset, length);
      if (count < 0) {
        attempt.end();
      } else {
        attempt.accept(bytes, offset, count);
      }
      return count;
    } catch (Throwable thrown) {
      attempt.close();
      if (attempt.isCutOff()) {
        IOException cutOff = attempt.cutOffCause();
        cutOff.addSuppressed(thrown);
        throw cutOff;
      }
      throw thrown;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private int readConnection(byte[] bytes, int offset, int length) throws IOException {
    connection.beginRead();
    try {
      return body.read(bytes, offset, length);
    } finally {
      connection.endRead();
    }
  }

  @Override
  public int available() throws IOException {
    connection.beginRead();
    try {
      return body.available();
    } finally {
      connection.endRead();
    }
  }

  @Override
  public void close() {
    if (unreadError.getAndSet(false)) {
      readError();
    }
    closing.clean();
  }

  /**
   * The vendors' SDKs retry without reading an error, yet only its body tells a rate limit, which
   * pauses everybody, from a spending cap, which must not. A body that stalls is given up on.
   */
  private void readError() {
    Thread reader =
        ClientThreads.builderFor(head)
            .start(
                () -> {
                  try {
                    readNBytes(FeedbackRelay.MAX_ERROR_BYTES);
                  } catch (IOException | RuntimeException e) {
                    // The status alone then decides.
                  }
                });
    try {
      if (!reader.join(ERROR_PATIENCE)) {
        reader.interrupt();
        reader.join(ERROR_PATIENCE);
      }
    } catch (InterruptedException e) {
      reader.interrupt();
      Thread.currentThread().interrupt();
    }
  }
}
