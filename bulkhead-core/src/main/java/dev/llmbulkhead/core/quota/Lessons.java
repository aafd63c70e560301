package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.QuotaStats.Level;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All that feedback from one upstream has taught. */
final class Lessons {
  final ReportedLimits reported;
  final Pause pause;
  final OverloadCap overload = new OverloadCap();

  /** How the provider says that it charges. */
  @Nullable ChargingRule rule;

  private final History history;
  private final BlindPacer pacer;

  private List<Allowance> allowances = List.of();
  private List<RateLimit> counted = List.of();

  /** When the two lists above are next made anew. */
  private long review = Nanos.FOREVER;

  Lessons(History history) {
    this.history = history;
    this.reported = new ReportedLimits(history);
    this.pause = new Pause(history);
    this.pacer = new BlindPacer(history);
  }

  /** Returns what holds calls back, apart from the {@link #counted} limits. */
  List<Allowance> allowances() {
    return allowances;
  }

  List<RateLimit> counted() {
    return counted;
  }

  /** Returns whether no lesson needs to see each call. */
  boolean isAtRest() {
    return allowances.isEmpty() && counted.isEmpty() && overload.isAtRest();
  }

  /** Returns whether something may have run its course since the last {@link #gather}. */
  boolean isDueForReview(long now) {
    return now >= review;
  }

  /** Lists the allowances anew, without those that have run their course. */
  void gather(long now) {
    reported.expire(now);
    overload.expire(now);
    counted = reported.counted();
    allowances = new ArrayList<>(reported.mirrors());
    review = now + Nanos.SECOND;
    for (Ramp ramp : new @Nullable Ramp[] {pause.ramp(now), pacer.ramp(now)}) {
      if (ramp != null) {
        allowances.add(ramp);
        review = Math.min(review, ramp.end);
      }
    }
  }

  void throttled(
      Feedback.Throttled throttled, @Nullable Charge charge, ChargingRule rule, long now) {
    Stamp sent = charge == null ? null : charge.stamp;
    boolean fresh = pause.begin(sent, throttled.retryAfter(), now);
    if (charge != null) {
      pacer.turnedAway(charge, !fresh);
    }
    Meter meter = throttled.meter();
    if (!fresh || reported.explain(meter, sent == null ? now - Nanos.SECOND : sent.time, now)) {
      return;
    }
    if (meter == null && reported.showsTokens()) {
      meter = Meter.REQUESTS; // A lack of tokens would have shown.
    }
    boolean mayBeRequests = meter == null || meter == Meter.REQUESTS;
    if (!(mayBeRequests && reported.spreadRequests(rule, now))) {
      pacer.exhausted(meter, rule.refill(), now + pause.left(now), now);
    }
  }

  void overloaded(
      Feedback.Overloaded overloaded, @Nullable Charge charge, int slotsInUse, long now) {
    Stamp sent = charge == null ? null : charge.stamp;
    boolean repeated = overload.overloaded(sent, slotsInUse, history.lastCall(), now);
    Duration retryAfter = overloaded.retryAfter();
    if (repeated && retryAfter != null && retryAfter.isPositive()) {
      pause.begin(sent, retryAfter, now);
    }
  }

  /** Returns the learned rates, perhaps several for one meter and period. */
  List<Level> levels(long now) {
    List<Level> levels = new ArrayList<>();
    for (RateLimit limit : counted) {
      levels.add(Levels.of(limit.rate, limit.available(now), true));
    }
    for (Mirror mirror : reported.mirrors()) {
      levels.add(Levels.of(mirror.rate, mirror.available(now), true));
    }
    Ramp pace = pacer.ramp(now);
    if (pace != null) {
      long amount = Math.clamp(Math.round(pace.perSecond(now) * 60), 1, Checks.MAX_TOKENS);
      long burst = Math.clamp((long) pace.capacity(), 1, Checks.MAX_TOKENS);
      Rate rate = new Rate(pace.meter, amount, Duration.ofMinutes(1), burst);
      levels.add(Levels.of(rate, pace.available(now), true));
    }
    return levels;
  }
}
