package dev.llmbulkhead.http.adapter;

import java.lang.ref.Cleaner;

/** Closes the replies that their callers drop, so that their capacity comes back. */
public final class Collected {
  private static final Cleaner CLEANER = Cleaner.create(Thread.ofVirtual().factory());

  private Collected() {}

  /** Runs {@code close} once: when asked to, or when {@code body} has been collected. */
  public static Cleaner.Cleanable closes(Object body, Runnable close) {
    return CLEANER.register(body, close);
  }
}
