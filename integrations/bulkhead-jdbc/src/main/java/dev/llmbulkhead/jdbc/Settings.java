package dev.llmbulkhead.jdbc;

import java.time.Duration;

/** The builder's checked durations. */
record Settings(Duration writeInterval, Duration timeout, Duration outageGrace) {
  /** How old a view may be. An account in steady use is read each interval, and so never waits. */
  long freshNanos() {
    return 2 * writeInterval.toNanos();
  }

  /** How old a view may be while the database is lost. */
  long usableNanos() {
    return Math.max(freshNanos(), outageGrace.toNanos());
  }
}
