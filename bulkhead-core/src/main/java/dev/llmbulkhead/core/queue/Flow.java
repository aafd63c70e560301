package dev.llmbulkhead.core.queue;

import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/**
 * The calls of one tenant at one priority in one class. It exists while any waits or runs, and
 * while it is ahead of flows that wait.
 */
final class Flow {
  final NavigableSet<Waiter> waiters = Waiter.line();
  final Tier tier;
  final @Nullable String tenant;

  /** Tokens that its ended calls used, counted from its tier's clock when it began to wait. */
  long settled;

  /** Tokens reserved by its running calls. */
  long outstanding;

  /** Its waiters that take a place in the queue. */
  int places;

  /** Whether its first waiter is held by the tenant's own cap, and so holds up nobody. */
  boolean parked;

  /** How often it has been parked. */
  long stalls;

  Flow(Tier tier, @Nullable String tenant) {
    this.tier = tier;
    this.tenant = tenant;
  }

  /** Returns the service that it has had: the lowest goes next. */
  long service() {
    return settled + outstanding;
  }

  Waiter head() {
    return waiters.first();
  }

  /** Returns the latest of its waiters that takes a place. */
  Waiter newestPlace() {
    return waiters.reversed().stream().filter(Waiter::takesPlace).findFirst().orElseThrow();
  }
}
