package dev.llmbulkhead.core.rate;

/** A token bucket. Its debt is at most one span's amount, so no charge closes it for long. */
public final class Bucket implements Allowance {
  private double capacity;
  private double amount;
  private double span;
  private double level;
  private long levelAt;

  /** Makes a full bucket that gains {@code amount} in each {@code span} of nanoseconds. */
  public Bucket(double capacity, double amount, double span) {
    this.capacity = capacity;
    this.amount = amount;
    this.span = span;
    this.level = capacity;
  }

  /** Changes the size and the rate from now on, keeping the level. */
  public void resize(double capacity, double amount, double span, long now) {
    double kept = available(now);
    this.capacity = capacity;
    this.amount = amount;
    this.span = span;
    set(kept, now);
  }

  public void set(double level, long now) {
    // A rate of 0 is a pause, after which what was spent still counts.
    this.level = Math.min(amount == 0 ? level : Math.max(level, -amount), capacity);
    this.levelAt = now;
  }

  /** Returns what flows in over a length of time. */
  public double refill(long nanos) {
    return nanos * amount / span;
  }

  @Override
  public double capacity() {
    return capacity;
  }

  @Override
  public double amount() {
    return amount;
  }

  @Override
  public long span() {
    return Math.max(1, Nanos.ceil(span));
  }

  @Override
  public double available(long now) {
    return Math.min(level + refill(now - levelAt), capacity);
  }

  @Override
  public long waitFor(double wanted, long now) {
    if (amount == 0) {
      return Nanos.FOREVER;
    }
    return wanted <= level
        ? 0
        : Math.max(0, Nanos.ceil((wanted - level) * span / amount) - (now - levelAt));
  }

  @Override
  public void book(double spent, long chargedAt, long now) {
    set(available(now) - spent, now);
  }

  @Override
  public void raiseTo(double level, long now) {
    set(Math.max(level, available(now)), now);
  }
}
