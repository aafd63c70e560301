package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;

/** A token bucket. Reading it changes nothing, so a wait that it names is exact. */
final class Bucket extends Allowance {
  private double capacity;
  private double amount;
  private double period;
  private double level;
  private long levelAt;

  /** Makes a full bucket that gains {@code amount} each {@code period}. */
  Bucket(Meter meter, double capacity, double amount, double period) {
    super(meter);
    this.capacity = capacity;
    this.amount = amount;
    this.period = period;
    this.level = capacity;
  }

  /** Changes the size and the rate from now on, keeping the level. */
  void resize(double capacity, double amount, double period, long now) {
    double kept = available(now);
    this.capacity = capacity;
    this.amount = amount;
    this.period = period;
    set(kept, now);
  }

  void set(double level, long now) {
    this.level = Math.min(level, capacity);
    this.levelAt = now;
  }

  /** Returns what flows in over a length of time. */
  double refill(long nanos) {
    return nanos * amount / period;
  }

  @Override
  double capacity() {
    return capacity;
  }

  @Override
  double available(long now) {
    return Math.min(level + refill(now - levelAt), capacity);
  }

  @Override
  long waitFor(double wanted, long now) {
    if (amount == 0) {
      return Nanos.FOREVER;
    }
    if (wanted <= level) {
      return 0;
    }
    return Math.max(0, Nanos.ceil((wanted - level) * period / amount) - (now - levelAt));
  }

  @Override
  void book(long spent, Stamp sent, long now) {
    set(available(now) - spent, now);
  }
}
