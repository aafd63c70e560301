package dev.llmbulkhead.http.adapter;

import org.jspecify.annotations.Nullable;

/** The thread of a send or read, which may be interrupted while that lasts and never after. */
final class BlockedThread {
  private @Nullable Thread thread = Thread.currentThread();
  private boolean interrupted;

  synchronized void interrupt() {
    if (thread != null && !thread.isInterrupted()) {
      interrupted = true;
      thread.interrupt();
    }
  }

  /** Ends the wait, on its own thread. Takes the interrupt back, and says whether there was one. */
  synchronized boolean leave() {
    if (thread != null && interrupted) {
      var unused = Thread.interrupted();
    }
    thread = null;
    return interrupted;
  }
}
