package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.rate.Allowance;
import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.core.upstream.capacity.AdaptiveLimit;
import dev.llmbulkhead.core.upstream.capacity.Flight;
import dev.llmbulkhead.core.upstream.learn.Send;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.shared.QuotaCost;
import org.jspecify.annotations.Nullable;

/**
 * Charges calls and settles them. The methods that change a charge return the change, for whoever
 * keeps another copy of the quota.
 */
public final class Charges {
  private final StepClock clock;
  private final Upstreams upstreams;
  private final Rates rates;
  private final QuotaTally tally;
  private QuotaCost held = QuotaCost.NONE;

  Charges(StepClock clock, Upstreams upstreams, Rates rates, QuotaTally tally) {
    this.clock = clock;
    this.upstreams = upstreams;
    this.rates = rates;
    this.tally = tally;
  }

  private long now() {
    return clock.now();
  }

  /** Returns what running calls have paid, and so the most that they could give back. */
  QuotaCost held() {
    return held;
  }

  /**
   * Charges a call that is sent now.
   *
   * @param booked false for a call that only its upstream's learning is to know of
   */
  public Charge take(Billable call, boolean booked) {
    Upstream upstream = upstreams.of(call);
    Reservation need = upstream.need(call);
    long cached = upstream.cached(call, now());
    QuotaCost price = upstream.price(need, cached);
    Send send = upstream.learner.send(price, call.tenantName(), now());
    if (booked) {
      rates.book(price, rates.edition(), now(), now());
      held = held.plus(price);
    }
    var charge = new Charge(need, price, booked, rates.edition(), now(), upstream, send);
    charge.known = upstream.known(call, now());
    charge.cached = cached;
    upstream.deposits.open(charge);
    startFlight(charge);
    return charge;
  }

  private void startFlight(Charge charge) {
    AdaptiveLimit limit = charge.upstream.adaptiveLimit;
    charge.flight = limit == null ? null : limit.send(charge.need.input(), now());
  }

  private static void endFlight(Charge charge) {
    if (charge.flight != null) {
      charge.flight.owner().ended(charge.flight);
      charge.flight = null;
    }
  }

  /** Times a running call's output, and returns whether its upstream may now take more calls. */
  public boolean timeOutput(Charge charge, TokenUsage usage) {
    Flight flight = charge.flight;
    return flight != null && flight.owner().progressed(flight, usage, now());
  }

  /** Times a call that is about to be settled, unless it never got to the server's queue. */
  public void timeEnd(Charge charge, @Nullable TokenUsage usage, Fate fate) {
    Flight flight = charge.flight;
    if (flight != null && !charge.turnedAway && (fate == Fate.SERVED || fate == Fate.UNKNOWN)) {
      flight.owner().finished(flight, usage, fate == Fate.SERVED, now());
    }
  }

  /** Lets an attempt use its call's charge, though it goes to an upstream of its own. */
  public void redirect(Charge charge, Billable attempt) {
    if (!upstreams.of(attempt).equals(charge.upstream)) {
      charge.learner.dismiss(charge.send, now());
      resend(charge, upstreams.of(attempt), upstreams.of(attempt).price(attempt, now()), attempt);
    }
  }

  private void resend(Charge charge, Upstream upstream, QuotaCost price, Billable call) {
    charge.learner.ended(charge.send, QuotaCost.NONE, now());
    charge.upstream.deposits.close(charge);
    charge.known = upstream.known(call, now());
    endFlight(charge);
    charge.upstream = upstream;
    charge.learner = upstream.learner;
    charge.send = upstream.learner.send(price, call.tenantName(), now());
    startFlight(charge);
  }

  /** Gives back the whole charge of a call that was never sent. It takes the place of settling. */
  public QuotaCost undo(Charge charge) {
    if (charge.ended) {
      return QuotaCost.NONE;
    }
    charge.learner.dismiss(charge.send, now());
    return end(charge, QuotaCost.NONE, QuotaCost.NONE);
  }

  /** Learns what is cached from the first usage of a call that states its input. */
  public void learnCache(Charge charge, Billable call, @Nullable TokenUsage usage) {
    if (usage != null && !charge.stated && statesInput(charge, usage)) {
      charge.stated = true;
      charge.upstream.deposits.close(charge);
      charge.upstream.deposits.compare(usage.cacheRead(), charge.spentOnArrival);
      if (call.prompt != null) {
        charge.upstream.cache.observe(call.prompt, charge.known, usage, charge.time);
      }
    }
  }

  private static boolean statesInput(Charge charge, TokenUsage usage) {
    return charge.upstream.rule.cacheReadsFree()
        && usage.input() > 0
        && !charge.ended
        && !charge.turnedAway;
  }

  /** Settles a running call's input as the provider states it, where cache reads are free. */
  public QuotaCost settleInput(Charge charge, Billable call, TokenUsage usage) {
    Upstream upstream = charge.upstream;
    if (!statesInput(charge, usage) || !upstream.rule.refunds()) {
      return QuotaCost.NONE;
    }
    if (!charge.stated) {
      upstream.deposits.stated(now() - charge.time);
    }
    learnCache(charge, call, usage);
    long input = Math.max(0, usage.input() - usage.cacheRead());
    QuotaCost sent = charge.send.price();
    correct(charge, upstream.priceOf(input, sent.outputTokens()).minus(sent));
    QuotaCost price = upstream.priceOf(input, charge.price.outputTokens());
    held = charge.booked ? held.plus(price.minus(charge.price)) : held;
    charge.price = price;
    return reprice(charge, price);
  }

  private void correct(Charge charge, QuotaCost restated) {
    if (!restated.equals(charge.restated)) {
      charge.learner.correct(charge.send, restated.minus(charge.restated), now());
      charge.restated = restated;
    }
  }

  /**
   * Settles a call that has ended.
   *
   * @param complete whether the usage is whole; if not, it can only raise the charge
   */
  public QuotaCost settle(Charge charge, @Nullable TokenUsage usage, boolean complete) {
    if (charge.ended) {
      return QuotaCost.NONE;
    }
    if (usage == null || (charge.turnedAway ? usage.output() : usage.total()) == 0) {
      return end(charge, charge.paid, QuotaCost.NONE);
    }
    if (complete) {
      charge.upstream.forecast.observe(charge, usage);
    }
    QuotaCost due = due(charge.upstream.rule, charge.price, usage, complete);
    QuotaCost sent = charge.send.price().plus(charge.restated);
    return end(
        charge,
        due,
        (sent.equals(charge.price) ? due : due(charge.upstream.rule, sent, usage, complete))
            .minus(sent));
  }

  /** The rule may have been learned or changed since the call was priced. */
  private static QuotaCost due(
      ChargingRule rule, QuotaCost price, TokenUsage usage, boolean complete) {
    boolean uncapped =
        price.outputTokens() == 0 && rule.basis() == ChargingRule.Basis.LARGER_OF_BOTH;
    long output = uncapped ? 0 : usage.output();
    return QuotaCost.of(
        meter ->
            rule.settled(
                meter, price.on(meter), usage.input(), output, usage.cacheRead(), complete));
  }

  private QuotaCost end(Charge charge, QuotaCost due, QuotaCost changeAtUpstream) {
    charge.ended = true;
    charge.upstream.deposits.close(charge);
    endFlight(charge);
    held = charge.booked ? held.minus(charge.price) : held;
    charge.learner.ended(charge.send, changeAtUpstream, now());
    return reprice(charge, due);
  }

  private QuotaCost reprice(Charge charge, QuotaCost due) {
    QuotaCost change = charge.booked ? due.minus(charge.paid) : QuotaCost.NONE;
    charge.paid = due;
    rates.book(change, charge.edition, charge.time, now());
    return change;
  }

  /** Takes in what the provider said, before or after the call is settled. */
  public QuotaCost hear(Charge charge, Feedback feedback, Billable call) {
    tally.count(feedback);
    // A call that was unserved says nothing of limits, and keeps its charge.
    boolean turnedAway =
        Fate.of(feedback).isTurnedAway() && !(feedback instanceof Feedback.Unserved);
    if (!turnedAway) {
      if (feedback instanceof Feedback.ChargedBy named) {
        upstreams.chargesBy(charge.upstream, named.rule());
      } else if (feedback instanceof Feedback.Limit limit) {
        read(limit, charge);
      }
      return QuotaCost.NONE;
    }
    if (!charge.ended) {
      // The learner is about to take back the price at which the call was sent.
      correct(charge, QuotaCost.NONE);
      charge.upstream.deposits.close(charge);
    }
    switch (feedback) {
      case Feedback.Throttled verdict -> {
        charge.upstream.deposits.throttled(charge);
        Send send = latestSend(charge, call);
        charge.learner.throttled(verdict, send, now());
      }
      case Feedback.Overloaded verdict -> {
        Send send = latestSend(charge, call);
        charge.learner.overloaded(send, now());
      }
      default -> charge.learner.dismiss(charge.send, now());
    }
    // The request counts. Its tokens do not, unless usage shows that it ran after all.
    boolean settledOnUsage = charge.ended && !charge.paid.equals(charge.price);
    charge.turnedAway = true;
    return settledOnUsage ? QuotaCost.NONE : reprice(charge, new QuotaCost(1, 0, 0, 0));
  }

  /** A second verdict on one call is that of a retry which its callback made by itself. */
  private Send latestSend(Charge charge, Billable call) {
    if (charge.turnedAway && !charge.ended) {
      resend(charge, charge.upstream, charge.send.price(), call);
    }
    return charge.send;
  }

  /**
   * A provider that never settles charges by an estimate of its own, which only its remainders
   * reveal. Where it reports on the very limit that is configured, and has more left than we
   * counted, the difference is refunded.
   */
  private void read(Feedback.Limit report, Charge charge) {
    QuotaStats.Level left =
        charge.learner.read(withoutDeposits(report, charge), charge.send, now());
    ChargingRule rule = charge.upstream.rule;
    if (left == null) {
      tally.countIgnored();
    } else if (!rule.refunds()
        && report.meter() != Meter.REQUESTS
        && report.limit() > 0
        && report.remaining() >= 0
        && !upstreams.areSeveral()) {
      for (RateLimit limit : rates.limits()) {
        if (limit.rate().equals(rule.rate(report.meter(), report.limit(), left.rate().period()))) {
          Allowance whole = limit.allowances().getFirst();
          whole.raiseTo(left.available() - (report.limit() - whole.capacity()), now());
        }
      }
    }
  }

  /** Returns a report as it will be once the deposits that it may include have come back. */
  private static Feedback.Limit withoutDeposits(Feedback.Limit report, Charge charge) {
    if (!Upstream.countsInput(report.meter()) || report.limit() <= 0 || report.remaining() < 0) {
      return report;
    }
    charge.upstream.reportedInput = report.limit();
    charge.spentOnArrival = report.limit() - report.remaining();
    if (charge.deposits == 0 || !charge.upstream.deposits.areTaken()) {
      return report;
    }
    long remaining = Math.min(report.limit(), report.remaining() + charge.deposits);
    return new Feedback.Limit(report.meter(), report.limit(), remaining, null, report.period());
  }
}
