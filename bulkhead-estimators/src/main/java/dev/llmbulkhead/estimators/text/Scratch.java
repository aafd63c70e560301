package dev.llmbulkhead.estimators.text;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Lends buffers to copy text into. A loop over {@link String#charAt} runs at half speed once the
 * JIT has seen both of a string's encodings there; a loop over an array does not.
 *
 * <p>A thread-local would allocate a buffer for every virtual thread, and so for every call.
 */
final class Scratch {
  static final int LENGTH = 1024;

  private static final int SLOTS = 64;

  /** Keeps each slot on a cache line of its own. */
  private static final int SPACING = 16;

  private static final AtomicReferenceArray<char @Nullable []> FREE =
      new AtomicReferenceArray<>(SLOTS * SPACING);

  private Scratch() {}

  static char[] borrow() {
    char[] buffer = FREE.getAndSet(slot(), null);
    return buffer != null ? buffer : new char[LENGTH];
  }

  static void giveBack(char[] buffer) {
    FREE.setRelease(slot(), buffer);
  }

  private static int slot() {
    return (int) (Thread.currentThread().threadId() & (SLOTS - 1)) * SPACING;
  }
}
