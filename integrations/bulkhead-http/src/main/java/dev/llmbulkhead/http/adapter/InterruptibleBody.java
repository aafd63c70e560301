package dev.llmbulkhead.http.adapter;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * A body whose reads can be broken off, for clients that offer no way to do that.
 *
 * <p>The vendors' SDKs cannot close a body beside a read, which lasts for as long as the model is
 * silent. So a read that may block is made on a virtual thread, where an interrupt ends it and
 * hangs up. Plain replies need this too, since a gateway may send their headers early.
 */
final class InterruptibleBody extends FilterInputStream {
  private final boolean movesReads;
  private volatile @Nullable BlockedThread reader;
  private volatile boolean broken;

  /** Unless it {@code movesReads}, it interrupts the caller, which ends a wait for HTTP/2. */
  InterruptibleBody(InputStream body, boolean movesReads) {
    super(body);
    this.movesReads = movesReads;
  }

  /** Fails the read under way, or the one that is about to begin. */
  void breakRead() {
    broken = true;
    BlockedThread current = reader;
    if (current != null) {
      current.interrupt();
    }
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (!movesReads || Thread.currentThread().isVirtual()) {
      return readInterruptibly(bytes, offset, length);
    }
    if (in.available() > 0) {
      return in.read(bytes, offset, length);
    }
    var read = new FutureTask<>(() -> readInterruptibly(bytes, offset, length));
    // Even if interrupted, this waits for the read to end, since that writes to the caller's array.
    return ClientThreads.<Integer, IOException>await(read, Thread.startVirtualThread(read));
  }

  private int readInterruptibly(byte[] bytes, int offset, int length) throws IOException {
    var blocked = new BlockedThread();
    reader = blocked;
    try {
      if (broken) {
        throw new IOException("closed");
      }
      return in.read(bytes, offset, length);
    } finally {
      var unused = blocked.leave();
    }
  }
}
