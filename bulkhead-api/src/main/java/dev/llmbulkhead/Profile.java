package dev.llmbulkhead;

import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.Optional;

/**
 * A queue size and timeout that go together. Explicit settings on the builder win over it.
 *
 * @param maxQueue how many calls may wait
 * @param queueTimeout how long each may wait; empty for no bound
 */
public record Profile(int maxQueue, Optional<Duration> queueTimeout) {
  /** No queue: a call that cannot run now is refused. This is the default. */
  public static final Profile INTERACTIVE = new Profile(0, Optional.empty());

  /** A queue of 20, with waits of up to 30 seconds. */
  public static final Profile BATCH = of(20, Duration.ofSeconds(30));

  /** Checks that neither figure is negative. */
  public Profile {
    Checks.atLeast("maxQueue", maxQueue, 0);
    queueTimeout.ifPresent(timeout -> Checks.notNegative("queueTimeout", timeout));
  }

  /** Returns a profile of your own. */
  public static Profile of(int maxQueue, Duration queueTimeout) {
    return new Profile(maxQueue, Optional.of(queueTimeout));
  }
}
