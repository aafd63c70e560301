package dev.llmbulkhead.http.adapter;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * A stream's body whose reads can be broken off, for clients that offer no way to do that.
 *
 * <p>The vendors' SDKs make whoever closes a stream wait for the read under way, which lasts for as
 * long as the model is silent. So a read that may block is made on a virtual thread, where an
 * interrupt ends it and hangs up.
 */
final class InterruptibleBody extends FilterInputStream {
  private volatile @Nullable Thread reader;
  private volatile boolean broken;

  InterruptibleBody(InputStream body) {
    super(body);
  }

  /** Fails the read under way, or the one that is about to begin. */
  void breakRead() {
    broken = true;
    Thread current = reader;
    if (current != null) {
      current.interrupt();
    }
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (in.available() > 0) {
      return in.read(bytes, offset, length);
    }
    var read = new FutureTask<>(() -> in.read(bytes, offset, length));
    Thread thread = Thread.startVirtualThread(read);
    reader = thread;
    if (broken) {
      breakRead();
    }
    // Even if interrupted, this waits for the read to end, since that writes to the caller's array.
    return ClientThreads.<Integer, IOException>await(read, thread);
  }
}
