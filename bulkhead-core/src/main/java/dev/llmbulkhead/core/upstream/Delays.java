package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.core.upstream.capacity.AdaptiveLimit;
import dev.llmbulkhead.core.upstream.learn.Learner;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Optional;

/** Says when a call fits the configured quota and its upstream. Times are in nanoseconds. */
public final class Delays {
  private final StepClock clock;
  private final Upstreams upstreams;
  private final Rates rates;
  private final Charges charges;

  Delays(StepClock clock, Upstreams upstreams, Rates rates, Charges charges) {
    this.clock = clock;
    this.upstreams = upstreams;
    this.rates = rates;
    this.charges = charges;
  }

  private long now() {
    return clock.now();
  }

  private QuotaCost price(Billable call) {
    return upstreams.of(call).price(call, now());
  }

  private QuotaCost spare(Billable call) {
    return upstreams.of(call).forecast.spare();
  }

  /** Returns what must be left for a call to start: its price, and the deposits with its own. */
  private QuotaCost room(Billable call) {
    Upstream upstream = upstreams.of(call);
    long cached = upstream.cached(call, now());
    QuotaCost price = upstream.price(upstream.need(call), cached);
    long deposits =
        Math.min(upstream.deposits.with(cached, now()), upstream.inputLimit() - price.tokens());
    return deposits <= 0 ? price : price.plus(new QuotaCost(0, deposits, deposits, 0));
  }

  /** Returns how long a call waits because deposits alone would fill the limit. */
  private long depositDelay(Billable call) {
    Upstream upstream = upstreams.of(call);
    long others = upstream.deposits.with(0, now());
    boolean full = others > 0 && others + call.reserved().input() > upstream.inputLimit();
    return full && call.leeway() == Leeway.WAITS ? upstream.deposits.untilOneLapses(now()) : 0;
  }

  /** A delay may end early, when a deposit lapses. */
  private long orUntilLapse(long delay, Billable call) {
    return delay == 0
        ? 0
        : Math.min(delay, Math.max(1, upstreams.of(call).deposits.untilOneLapses(now())));
  }

  /** Returns the nanoseconds until the configured rates allow a call; for ever while one is 0. */
  public long configured(Billable call) {
    return rates.isEmpty() ? 0 : orUntilLapse(wholeConfiguredDelay(call), call);
  }

  private long wholeConfiguredDelay(Billable call) {
    return neverFits(call) ? Nanos.FOREVER : rates.delay(room(call), spare(call), now());
  }

  /** Returns 0 if a call's upstream allows it now, else the nanoseconds until it might. */
  public long learned(Billable call) {
    Learner learner = upstreams.of(call).learner;
    if (lacksSlot(call)) {
      return Nanos.FOREVER;
    }
    // A nested call's callers are among the calls in flight, and cannot end before it does.
    long crowded = call.isNested() ? 0 : learner.crowdedFor(call.leeway(), now());
    long delay =
        Math.max(crowded, orUntilLapse(Math.max(ratedDelay(call), depositDelay(call)), call));
    return Math.min(delay, learner.untilVerdict(now()));
  }

  /** Returns whether the limit that was found for a call's server holds it. */
  public boolean lacksSlot(Billable call) {
    AdaptiveLimit limit = upstreams.of(call).adaptiveLimit;
    return limit != null && !call.isNested() && limit.holds(call.leeway());
  }

  private long ratedDelay(Billable call) {
    return upstreams
        .of(call)
        .learner
        .delay(room(call), spare(call), call.tenantName(), call.leeway(), now());
  }

  /** Returns the delay until {@code call} could start and leave enough for {@code ahead} to. */
  public long beside(Billable ahead, Billable call) {
    long delay = rates.delayBeside(room(ahead), price(call), spare(call), now());
    return upstreams.of(ahead).equals(upstreams.of(call)) ? Math.max(delay, learned(ahead)) : delay;
  }

  /** Returns a delay that a call is sure to have, whatever running calls give back or hear. */
  public long least(Billable call, boolean prepaid) {
    Upstream upstream = upstreams.of(call);
    long learned = upstream.learner.leastWait(price(call), call.tenantName(), now());
    QuotaCost held = charges.held();
    var refunds = new QuotaCost(0, held.tokens(), held.inputTokens(), held.outputTokens());
    QuotaCost least = held.requests() == 0 ? price(call) : upstream.leastPrice(call, now());
    return prepaid
        ? learned
        : Math.max(
            learned,
            rates.leastDelay(least, upstream.rule.refunds() ? refunds : QuotaCost.NONE, now()));
  }

  /** Returns the wait to tell a refused caller: the provider's own figure, if it gave one. */
  public long retryAfter(Billable call) {
    long learned = ratedDelay(call);
    long stated =
        upstreams
            .of(call)
            .learner
            .statedWait(room(call), spare(call), call.tenantName(), call.leeway(), now());
    return Math.max(wholeConfiguredDelay(call), Math.max(learned, stated));
  }

  /** Returns whether a call is larger than a whole configured rate. */
  public boolean neverFits(Billable call) {
    return !rates.isEmpty()
        && rates.tooSmallFor(upstreams.of(call).leastPrice(call, now())) != null;
  }

  /** Returns the rate that holds a call back, if any does. */
  public Optional<Rejection.Shortfall> shortfall(Billable call) {
    QuotaCost least = upstreams.of(call).leastPrice(call, now());
    Rate tooSmall = rates.tooSmallFor(least);
    if (tooSmall != null) {
      return Optional.of(new Snapshots.Shortfall(tooSmall, least.on(tooSmall.meter())));
    }
    QuotaCost price = room(call);
    RateLimit slowest = rates.slowest(price, spare(call), now());
    Rate rate =
        slowest != null
            ? slowest.rate()
            : upstreams.of(call).learner.bindingRate(price, spare(call), call.leeway(), now());
    return rate == null
        ? Optional.empty()
        : Optional.of(new Snapshots.Shortfall(rate, price.on(rate.meter())));
  }
}
