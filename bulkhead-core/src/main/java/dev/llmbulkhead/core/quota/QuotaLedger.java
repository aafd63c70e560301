package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.Rejection.Shortfall;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a call fits the provider's quota, charges it, and settles it. Always called under
 * the bulkhead's lock; it runs no user code but the time source, and never throws.
 */
public final class QuotaLedger {
  private final TimeSource time;
  private final String model;
  private final long origin;
  private final Allowances allowances = new Allowances();
  private final Learner learner = new Learner(allowances);
  private final Tempo tempo = new Tempo();

  private long now;
  private int maxConcurrent;
  private @Nullable Quota quota;
  private ChargingRule rule = ChargingRule.SETTLED;
  private Forecast forecast = new Forecast(rule);

  private @Nullable Tab tab;

  /** Calls not yet ended, and how many of them were taken on a tab. */
  private long running;

  private long runningOnTabs;

  /**
   * Makes a ledger with nothing spent. Without a quota, it has only what feedback teaches.
   *
   * @param model the bulkhead's model, on which some providers' prices depend
   */
  public QuotaLedger(@Nullable Quota quota, int maxConcurrent, String model, TimeSource time) {
    this.time = time;
    this.model = model;
    this.origin = time.nanoTime();
    reconfigure(quota, maxConcurrent);
  }

  /** Swaps in new limits, keeping what has been spent and what has been learned. */
  public void reconfigure(@Nullable Quota next, int maxConcurrent) {
    this.maxConcurrent = maxConcurrent;
    if (!Objects.equals(next, quota)) {
      tick();
      quota = next;
      learner.quota = next;
      allowances.configure(next == null ? Quota.settled() : next, now);
      chooseRule();
    }
  }

  /**
   * Returns 0 if the call may start now, else the nanoseconds until it could if nothing else
   * happens: {@link Long#MAX_VALUE} while a rate is 0, or if the call can never fit.
   */
  public long delay(Reservation need) {
    Tab open = tab;
    if (open != null && open.fits(forecast.input(need), forecast.output(need))) {
      return 0;
    }
    return delayOnBooks(need);
  }

  private long delayOnBooks(Reservation need) {
    tick();
    if (isTooLarge(need)) {
      return Nanos.FOREVER;
    }
    long delay = 0;
    for (Allowance allowance : allowances.all()) {
      delay = Math.max(delay, allowance.waitFor(levelFor(allowance, need), now));
    }
    return delay;
  }

  /** Returns the delay until {@code need} could start and leave enough for {@code ahead} to. */
  public long delayBeside(Reservation ahead, Reservation need) {
    long delay = delayOnBooks(need);
    for (Allowance allowance : allowances.all()) {
      double both = cost(allowance.meter, need) + levelFor(allowance, ahead);
      boolean canHoldBoth = both <= allowance.capacity();
      delay = Math.max(delay, canHoldBoth ? allowance.waitFor(both, now) : allowance.timeLeft(now));
    }
    return delay;
  }

  /**
   * Returns a delay that the call is sure to have, whatever running calls give back or report. A
   * rate of 0 does not count: it lasts only until the limits are changed.
   */
  public long leastDelay(Reservation need) {
    if (running == 0) {
      long delay = delay(need);
      return delay == Nanos.FOREVER ? allowances.lessons.pause.left(now) : delay;
    }
    tick();
    long least = allowances.lessons.pause.left(now);
    for (RateLimit limit : allowances.configured()) {
      Meter meter = limit.rate.meter();
      boolean refundable = rule.refunds() && meter != Meter.REQUESTS;
      if (limit.rate.amount() == 0 || (refundable && runningOnTabs > 0)) {
        continue;
      }
      long refunds = refundable ? allowances.history.held(meter) : 0;
      for (Allowance allowance : limit.allowances) {
        double level = allowance.levelFor(rule.onArrival(meter, need), 0);
        least = Math.max(least, allowance.waitFor(level - refunds, now));
      }
    }
    return least;
  }

  /** Returns whether the call is larger than a whole quota, configured or lately reported. */
  public boolean neverFits(Reservation need) {
    if (!isTooLarge(need)) {
      return false;
    }
    tick(); // A reported limit may have lapsed.
    return isTooLarge(need);
  }

  /** Returns the rate that would hold the call back the longest, if any would. */
  public Optional<Shortfall> shortfall(Reservation need) {
    tick();
    Rate tooSmall = tooSmallFor(need);
    if (tooSmall != null) {
      return Optional.of(new Snapshots.Shortfall(tooSmall, rule.onArrival(tooSmall.meter(), need)));
    }
    return Optional.ofNullable(allowances.slowest(each -> each.waitFor(levelFor(each, need), now)))
        .map(rate -> new Snapshots.Shortfall(rate, cost(rate.meter(), need)));
  }

  private boolean isTooLarge(Reservation need) {
    return tooSmallFor(need) != null;
  }

  private @Nullable Rate tooSmallFor(Reservation need) {
    for (Rate rate : allowances.ceilings()) {
      if (rule.onArrival(rate.meter(), need) > rate.largestCall()) {
        return rate;
      }
    }
    return null;
  }

  /** Returns whether a request that has no output cap costs its input alone. */
  public boolean ignoresMissingCap() {
    return rule.basis() == ChargingRule.Basis.LARGER_OF_BOTH;
  }

  /** Returns the concurrency allowed after overload, or {@link Integer#MAX_VALUE}. */
  public int slotCap() {
    return allowances.lessons.overload.cap();
  }

  /** Charges a call for which {@link #delay} has returned 0 in the same hold of the lock. */
  public Charge take(Reservation need) {
    long input = forecast.input(need);
    long output = forecast.output(need);
    running++;
    Tab open = tab != null ? tab : openTab(input, output);
    if (open != null) {
      open.take(input, output);
      runningOnTabs++;
      return new Charge(need, open.stamp, input, output);
    }
    Charge charge = new Charge(need, new Stamp(rule, false), input, output);
    allowances.take(charge, now);
    tempo.count(1, now);
    return charge;
  }

  /** Opens a tab, if calls come fast enough to need one and this call fits on it. */
  private @Nullable Tab openTab(long input, long output) {
    if (tempo.isFast() && allowances.lessons.isAtRest()) {
      Tab fresh = new Tab(rule, allowances.roomForTab(forecast, now));
      if (fresh.fits(input, output)) {
        tab = fresh;
      } else {
        tempo.reset();
      }
    }
    return tab;
  }

  /** Gives back the whole charge of a call that was never sent. It takes the place of settling. */
  public void undo(Charge charge) {
    if (!charge.ended) {
      tick();
      end(charge);
      charge.repriced = true;
      for (Meter meter : Amounts.METERS) {
        allowances.book(meter, -charge.cost(meter), charge.stamp, now);
      }
    }
  }

  /**
   * Settles a call that has ended. The figures are 0 if it reported no usage.
   *
   * @param cacheWrite not needed by any rule so far: writes cost what other input does
   * @param complete whether the usage is whole; if not, it can only raise the charge
   */
  public void settle(
      Charge charge, long input, long output, long cacheRead, long cacheWrite, boolean complete) {
    if (charge.ended) {
      return;
    }
    end(charge);
    if (complete) {
      forecast.observe(charge, input, output);
    }
    long counted = charge.output == 0 && ignoresMissingCap() ? 0 : output;
    Tab open = tab;
    if (open != null && open.stamp == charge.stamp) {
      charge.repriced = open.settle(charge, input, counted, cacheRead, complete);
      if (open.isOverdrawn()) {
        tick();
      }
    } else {
      settleOnBooks(charge, input, counted, cacheRead, complete);
    }
  }

  private void settleOnBooks(
      Charge charge, long input, long output, long cacheRead, boolean complete) {
    // Where only configured limits apply, a refund comes to the same whenever it is booked. So it
    // needs no clock, and leaves any tab open, which overlapping calls would else keep closing.
    if (!allowances.lessons.isAtRest()) {
      tick();
      if (!charge.failed) {
        allowances.lessons.overload.succeeded(charge.stamp, maxConcurrent, now);
      }
    }
    if (charge.repriced) {
      return;
    }
    for (Meter meter : Amounts.METERS) {
      // The rule may have been learned or changed since the call was priced.
      long upFront = rule.upFront(meter, charge.input, charge.output);
      long change =
          rule.settled(meter, upFront, input, output, cacheRead, complete) - charge.cost(meter);
      if (change > 0 || (change < 0 && complete)) {
        if (change > 0) {
          tick();
        }
        charge.repriced = true;
        allowances.book(meter, change, charge.stamp, now);
      }
    }
  }

  private void end(Charge charge) {
    charge.ended = true;
    running--;
    if (charge.stamp.shared) {
      runningOnTabs--;
    } else {
      allowances.history.release(charge.costs());
    }
  }

  /**
   * Takes in what the provider said, before or after the call is settled.
   *
   * @param charge null if the call was sent without one
   * @return whether a call that could fit before may now never fit
   */
  public boolean feedback(@Nullable Charge charge, Feedback feedback, int slotsInUse) {
    tick();
    List<Rate> ceilings = allowances.ceilings();
    ChargingRule pricedBy = rule;
    ChargingRule named = allowances.lessons.rule;
    learner.hear(charge, feedback, slotsInUse, rule, now);
    if (!Objects.equals(named, allowances.lessons.rule)) {
      chooseRule();
    }
    return !rule.equals(pricedBy) || !ceilings.containsAll(allowances.ceilings());
  }

  /**
   * Notes the host, credential and model of an arriving call. One upstream's feedback must not hold
   * back calls to another, so on a change all that was learned is forgotten.
   */
  public void upstream(String key) {
    if (learner.upstreams.differs(key)) {
      tick();
      learner.upstreams.changed(allowances.history.lastCall(), now);
      allowances.forget(now);
      chooseRule();
    }
  }

  /** Returns the state now. */
  public QuotaStats stats() {
    tick();
    return learner.stats(maxConcurrent, now);
  }

  /** Calls are priced by the configured rule, else by the one that the provider named. */
  private void chooseRule() {
    ChargingRule chosen = (quota != null ? quota.rule() : learner.providerRule()).forModel(model);
    if (!chosen.equals(rule)) {
      rule = chosen;
      forecast = new Forecast(chosen);
    }
  }

  private long cost(Meter meter, Reservation need) {
    return rule.upFront(meter, forecast.input(need), forecast.output(need));
  }

  private double levelFor(Allowance allowance, Reservation need) {
    return allowance.levelFor(cost(allowance.meter, need), forecast.spare(allowance.meter));
  }

  /** Reads the clock, and books any open tab as spent just now. */
  private void tick() {
    now = Math.max(now, time.nanoTime() - origin);
    allowances.advance(now);
    Tab open = tab;
    if (open != null) {
      tab = null;
      allowances.close(open, now);
      tempo.count(open.spent(Meter.REQUESTS), now);
    }
  }
}
