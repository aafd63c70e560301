package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Allowance;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.SlidingWindow;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The guess that a provider checks its requests a minute by the second, which no header shows. */
final class Spread {
  /** A full queue that this has held for longer is not a burst: the rate itself is too low. */
  private static final long LONGEST_BURST = 2 * Nanos.SECOND;

  /** With this share of errors among the calls that keep to it, the guess explains nothing. */
  private static final double HOPELESS = 0.12;

  /** Few errors are proof enough if they name the limit on requests, which we were within. */
  private static final double RARE = 0.02;

  private final Trial trial = new Trial();
  private final ErrorCount keptTo = new ErrorCount();
  private @Nullable Rate rate;
  private @Nullable ChargingRule rule;
  private boolean configured;
  private boolean namesRequests;
  private List<Allowance> allowances = List.of();
  private long shownUntil = Nanos.LONG_AGO;
  private long lastServed = Nanos.LONG_AGO;
  private long felt;
  private long overrunUntil = Nanos.LONG_AGO;
  private long holdingSince = Nanos.LONG_AGO;
  private long holdingUntil = Nanos.LONG_AGO;

  /** Sets the rate to spread. One that was only reported holds nobody until it is upheld. */
  void follow(@Nullable Rate rate, ChargingRule rule, boolean configured) {
    this.configured = configured;
    if (!Objects.equals(rate, this.rate) || !rule.equals(this.rule)) {
      this.rate = rate;
      this.rule = rule;
      allowances = rate == null ? List.of() : RateLimit.bySecond(rate, rule);
    }
  }

  @Nullable Rate rate() {
    return rate;
  }

  boolean isUpheld(long now) {
    return !allowances.isEmpty() && trial.isUpheld(now);
  }

  long delay(Leeway leeway, long now) {
    long wait = waitForOne(now);
    if (wait > 0 && leeway == Leeway.WAITS) {
      holdingSince = now - holdingUntil > Nanos.SECOND ? now : holdingSince;
      holdingUntil = now + wait;
    }
    boolean holds =
        leeway == Leeway.WAITS
            || (leeway == Leeway.QUEUE_FULL && now - holdingSince > LONGEST_BURST);
    // Once the check has been shown, a call sent at its timeout would only trade that for a 429.
    holds = now < shownUntil ? holds || leeway == Leeway.OUT_OF_TIME : holds && configured;
    return holds || trial.isUpheld(now) ? wait : 0;
  }

  private long waitForOne(long now) {
    long wait = 0;
    for (Allowance allowance : allowances) {
      wait = Math.max(wait, allowance.waitFor(1, now));
    }
    return wait;
  }

  void book(Send send) {
    long now = send.time;
    for (Allowance allowance : allowances) {
      if (allowance.waitFor(1, now) == 0) {
        allowance.book(1, now, now);
      } else {
        // The calls around it may be the ones that pay for it.
        felt = allowance instanceof SlidingWindow ? allowance.span() : Nanos.SECOND;
        overrunUntil = Math.max(overrunUntil, now + felt);
      }
    }
  }

  /** Counts a call's fate, and returns whether that first showed the check to be real. */
  boolean count(Send send, long now) {
    boolean failed = send.fate == Send.Fate.THROTTLED;
    namesRequests = failed ? send.named == Meter.REQUESTS : namesRequests;
    lastServed = send.failed() ? lastServed : send.time;
    if (send.time >= overrunUntil) {
      keptTo.add(failed);
      if (failed && (send.duringPause || keptTo.share(0) > HOPELESS)) {
        trial.dismiss();
      }
      return false;
    }
    // Such a check lets some calls through in each span. An outage does not.
    boolean upheld = send.time - lastServed <= felt && trial.count(failed, byChance(), now);
    boolean first = upheld && now >= shownUntil;
    shownUntil = upheld ? now + Nanos.HOUR : shownUntil;
    return first;
  }

  /** Returns the share of errors that calls against the guess may have without upholding it. */
  private double byChance() {
    double kept = keptTo.share(0);
    return namesRequests && configured ? RARE + 2 * kept : Math.max(HOPELESS, kept) + HOPELESS / 2;
  }

  void dismiss() {
    trial.dismiss();
  }
}
