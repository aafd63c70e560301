package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;
import java.util.function.DoubleUnaryOperator;

/** A bucket whose rate rises with time, and which then lifts altogether. */
final class Ramp extends Allowance {
  private final long start;
  final long end;
  private final double burstSeconds;
  private final DoubleUnaryOperator perSecond;
  private final Bucket bucket;

  /**
   * Makes a ramp that lets one call through at {@code start}.
   *
   * @param burstSeconds how much unused time can be saved up
   * @param perSecond the rate, given the seconds since the start; above 0 and never falling
   */
  Ramp(Meter meter, long start, long length, double burstSeconds, DoubleUnaryOperator perSecond) {
    super(meter);
    this.start = start;
    this.end = start + length;
    this.burstSeconds = burstSeconds;
    this.perSecond = perSecond;
    double rate = perSecond(start);
    bucket = new Bucket(meter, burst(rate), rate, (double) Nanos.SECOND);
    bucket.set(1, start);
  }

  double perSecond(long now) {
    return perSecond.applyAsDouble((double) Math.max(0, now - start) / Nanos.SECOND);
  }

  boolean isOver(long now) {
    return now >= end;
  }

  private double burst(double rate) {
    return Math.max(1, rate * burstSeconds);
  }

  @Override
  double capacity() {
    return bucket.capacity();
  }

  @Override
  double available(long now) {
    return bucket.available(Math.max(now, start));
  }

  @Override
  long waitFor(double level, long now) {
    long from = Math.max(now, start);
    return Math.min(from + bucket.waitFor(level, from), end) - now;
  }

  @Override
  long timeLeft(long now) {
    return end - now;
  }

  /** The rate steps up only here, so that a wait which was named stays true. */
  @Override
  void book(long amount, Stamp sent, long now) {
    long from = Math.max(now, start);
    double rate = perSecond(from);
    bucket.book(amount, sent, from);
    bucket.resize(burst(rate), rate, (double) Nanos.SECOND, from);
  }
}
