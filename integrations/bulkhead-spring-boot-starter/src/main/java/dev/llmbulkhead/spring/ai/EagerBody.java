package dev.llmbulkhead.spring.ai;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * A body that a thread of its own reads into memory. The request's {@code max_tokens} bounds it.
 */
final class EagerBody extends InputStream {
  private static final byte[] END = {};

  private final BlockingQueue<byte[]> pieces = new LinkedBlockingQueue<>();
  private final Runnable hangUp;
  private volatile @Nullable Throwable failure;
  private ByteBuffer piece = ByteBuffer.allocate(0);
  private boolean ended;

  private EagerBody(Runnable hangUp) {
    this.hangUp = hangUp;
  }

  /** Starts to read. {@code hangUp} must make a read of {@code source} return. */
  static EagerBody of(InputStream source, Runnable hangUp) {
    var body = new EagerBody(hangUp);
    // OkHttp waits for HTTP/2 inside a monitor, which pins a virtual thread before Java 24.
    Thread.Builder thread =
        Runtime.version().feature() < 24 ? Thread.ofPlatform().daemon() : Thread.ofVirtual();
    thread.name("llm-bulkhead-stream").start(() -> body.fillFrom(source));
    return body;
  }

  private void fillFrom(InputStream source) {
    try (source) {
      byte[] buffer = new byte[8192];
      for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
        if (count > 0) {
          pieces.add(Arrays.copyOf(buffer, count));
        }
      }
    } catch (Throwable thrown) {
      failure = thrown;
    } finally {
      pieces.add(END);
    }
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    if (!piece.hasRemaining() && !ended) {
      piece = ByteBuffer.wrap(nextPiece());
      ended = !piece.hasRemaining();
    }
    Throwable thrown = failure;
    if (ended && thrown != null) {
      throw thrown instanceof IOException own ? own : new IOException(thrown);
    }
    int count = Math.min(length, piece.remaining());
    piece.get(bytes, offset, count);
    return ended ? -1 : count;
  }

  private byte[] nextPiece() throws InterruptedIOException {
    try {
      return pieces.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
  }

  @Override
  public void close() {
    failure = new IOException("closed");
    pieces.add(END);
    hangUp.run();
  }
}
