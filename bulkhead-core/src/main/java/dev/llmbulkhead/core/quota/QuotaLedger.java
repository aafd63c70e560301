package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The quota's part of the admission decision. Always called under the bulkhead's lock. */
public final class QuotaLedger {
  private final TimeSource time;
  private Quota quota = Quota.settled();
  private double[] spent = {};
  private long stamp;
  private long pause;
  private long throttled;

  public QuotaLedger(@Nullable Quota quota, TimeSource time) {
    this.time = time;
    stamp = time.nanoTime();
    reconfigure(quota);
  }

  /** Swaps in new limits, keeping what has been spent. */
  public void reconfigure(@Nullable Quota next) {
    refill();
    quota = next == null ? Quota.settled() : next;
    spent = java.util.Arrays.copyOf(spent, quota.rates().size());
  }

  /** Returns 0 if the call may start now, else the nanoseconds until it could. */
  public long delay(Reservation need) {
    refill();
    long delay = pause;
    for (int i = 0; i < spent.length; i++) {
      Rate rate = quota.rates().get(i);
      if (rate.amount() == 0) {
        return Long.MAX_VALUE;
      }
      double lack = spent[i] + Math.min(cost(i, need), rate.burst()) - rate.burst();
      delay = Math.max(delay, (long) Math.ceil(lack / perNano(rate)));
    }
    return delay;
  }

  /** Returns whether both calls could start now. */
  public boolean covers(Reservation first, Reservation second) {
    if (delay(first) > 0) {
      return false;
    }
    Charge charge = take(first);
    boolean both = delay(second) == 0;
    undo(charge);
    return both;
  }

  /** Returns a lower bound of the delay that holds even if running calls are refunded. */
  public long leastDelay(Reservation need) {
    return quota.rule().refunds() ? Math.min(delay(need), pause) : delay(need);
  }

  /** Returns whether the call is larger than a whole quota. */
  public boolean neverFits(Reservation need) {
    return quota.rates().stream()
        .anyMatch(r -> r.amount() > 0 && quota.rule().onArrival(r.meter(), need) > r.largestCall());
  }

  /** Returns the concurrency allowed after overload. */
  public int slotCap() {
    return Integer.MAX_VALUE;
  }

  /** Charges a call for which {@link #delay} has just returned 0. */
  public Charge take(Reservation need) {
    for (int i = 0; i < spent.length; i++) {
      spent[i] += (double) cost(i, need);
    }
    return new Charge(need);
  }

  /** Gives back the whole charge of a call that was never sent. */
  public void undo(Charge charge) {
    for (int i = 0; i < spent.length; i++) {
      spent[i] = Math.max(0, spent[i] - cost(i, charge.need));
    }
  }

  /** Settles a call that has ended. */
  public void settle(
      Charge charge, long input, long output, long cacheRead, long cacheWrite, boolean complete) {
    refill();
    for (int i = 0; i < spent.length; i++) {
      long charged = cost(i, charge.need);
      var meter = quota.rates().get(i).meter();
      long due = quota.rule().settled(meter, charged, input, output, cacheRead, complete);
      spent[i] = Math.max(0, spent[i] + due - charged);
    }
  }

  /** Takes in what the provider said. */
  public void feedback(@Nullable Charge charge, Feedback feedback, int slotsInUse) {
    if (feedback instanceof Feedback.Throttled(Duration wait, _)) {
      refill();
      throttled++;
      long nanos = wait == null ? 1_000_000_000L : TimeUnit.NANOSECONDS.convert(wait);
      pause = Math.max(pause, Math.min(nanos, 120_000_000_000L));
    }
  }

  /** Notes the host, credential and model of an arriving call. */
  public void upstream(String key) {}

  /** Returns the state now. */
  public QuotaStats stats() {
    refill();
    List<QuotaStats.Level> levels = new ArrayList<>();
    for (int i = 0; i < spent.length; i++) {
      Rate rate = quota.rates().get(i);
      levels.add(new QuotaStats.Level(rate, (long) Math.floor(rate.burst() - spent[i]), false));
    }
    return new QuotaStats(
        levels, Duration.ofNanos(pause), OptionalInt.empty(), false, throttled, 0, 0, 0);
  }

  private long cost(int index, Reservation need) {
    return quota.rule().upFront(quota.rates().get(index).meter(), need);
  }

  private static double perNano(Rate rate) {
    return (double) rate.amount() / TimeUnit.NANOSECONDS.convert(rate.period());
  }

  private void refill() {
    long elapsed = time.nanoTime() - stamp;
    stamp += elapsed;
    pause = Math.max(0, pause - elapsed);
    for (int i = 0; i < spent.length; i++) {
      spent[i] = Math.max(0, spent[i] - elapsed * perNano(quota.rates().get(i)));
    }
  }
}
