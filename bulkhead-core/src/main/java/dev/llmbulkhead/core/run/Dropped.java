package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Registration;
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;

/** Notices when the owner of a permit or a stream has dropped it. */
final class Dropped {
  /** One virtual thread for the whole JVM, which starts with the first use. */
  private static final Cleaner CLEANER =
      Cleaner.create(Thread.ofVirtual().name("llm-bulkhead-cleaner").factory());

  private Dropped() {}

  /**
   * Runs {@code reclaim} on a thread of its own once {@code owner} is unreachable, unless the
   * returned handle is closed first. {@code reclaim} must not refer to the owner.
   */
  static Registration watch(Object owner, Runnable reclaim) {
    var watched = new AtomicBoolean(true);
    Cleaner.Cleanable cleanable =
        CLEANER.register(
            owner,
            () -> {
              if (watched.get()) {
                // It may block or run listeners, and the cleaner has others to see to.
                Thread.startVirtualThread(reclaim);
              }
            });
    return () -> {
      watched.set(false);
      cleanable.clean();
    };
  }
}
