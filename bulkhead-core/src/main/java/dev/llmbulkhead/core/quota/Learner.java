package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Counts the provider's feedback, and turns what can be believed of it into {@link Lessons}. */
final class Learner {
  final Upstreams upstreams = new Upstreams();

  /** The configured quota, against which reported limits are read. */
  @Nullable Quota quota;

  private final Allowances allowances;

  private long throttled;
  private long refused;
  private long overloaded;
  private long ignored;

  Learner(Allowances allowances) {
    this.allowances = allowances;
  }

  /** Takes in one piece of feedback, while calls are priced by {@code rule}. */
  void hear(
      @Nullable Charge charge, Feedback feedback, int slotsInUse, ChargingRule rule, long now) {
    switch (feedback) {
      case Feedback.Throttled _ -> throttled++;
      case Feedback.Overloaded _ -> overloaded++;
      case Feedback.Refused _ -> {
        refused++;
        cancelTokens(charge, now);
      }
      case Feedback.ChargedBy _, Feedback.Limit _ -> {}
    }
    // Once a call has been turned away, any more feedback is from a retry that its callback made by
    // itself, and its stamp does not say when that was sent.
    if (!upstreams.isCurrent(charge, now)
        || !learn(
            charge == null || charge.failed ? null : charge, feedback, slotsInUse, rule, now)) {
      ignored++;
    }
    if (charge != null) {
      charge.failed |=
          !(feedback instanceof Feedback.Limit || feedback instanceof Feedback.ChargedBy);
    }
  }

  /** The provider did not count these tokens, and their debt would hold up other calls. */
  private void cancelTokens(@Nullable Charge charge, long now) {
    if (charge != null && !charge.repriced) {
      charge.repriced = true;
      allowances.cancelTokens(charge, now);
    }
  }

  /** Returns whether the feedback was of use. */
  private boolean learn(
      @Nullable Charge charge, Feedback feedback, int slotsInUse, ChargingRule rule, long now) {
    Lessons lessons = allowances.lessons;
    switch (feedback) {
      case Feedback.ChargedBy(ChargingRule named) -> {
        lessons.rule = named;
        return true;
      }
      case Feedback.Limit limit -> {
        Reading reading = Reading.of(limit);
        List<Rate> rates = quota == null ? List.of() : quota.rates();
        if (reading == null
            || !lessons.reported.read(reading, charge, providerRule(), rates, now)) {
          return false;
        }
        allowances.refundOvercharge(limit.meter(), rule, now);
        if (!lessons.reported.hasChanged()) {
          return true;
        }
      }
      case Feedback.Throttled verdict -> lessons.throttled(verdict, charge, providerRule(), now);
      case Feedback.Overloaded verdict -> lessons.overloaded(verdict, charge, slotsInUse, now);
      case Feedback.Refused _ -> {}
    }
    allowances.relearn(now);
    return true;
  }

  /** Returns the best word on how the provider's own counters behave. */
  ChargingRule providerRule() {
    if (quota != null && !quota.rule().equals(ChargingRule.SETTLED)) {
      return quota.rule();
    }
    ChargingRule named = allowances.lessons.rule;
    return named != null ? named : ChargingRule.SETTLED;
  }

  QuotaStats stats(int maxConcurrent, long now) {
    int cap = allowances.lessons.overload.cap();
    return new Snapshots.QuotaStats(
        allowances.levels(now),
        Duration.ofNanos(allowances.lessons.pause.left(now)),
        cap >= maxConcurrent ? OptionalInt.empty() : OptionalInt.of(cap),
        upstreams.areMixed(now),
        throttled,
        refused,
        overloaded,
        ignored);
  }
}
