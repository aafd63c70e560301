package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.rate.Allowance;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.core.upstream.learn.Send;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Says when a call fits the configured quota and its upstream, charges it, and settles it. The
 * methods that change a charge return the change, for whoever keeps another copy of the quota.
 */
public final class Quotas {
  private final StepClock clock;
  private final Upstreams upstreams;
  private final Rates rates;

  /** False until there is a rate to keep or learn, so that plain calls never read the clock. */
  private volatile boolean active;

  private volatile boolean cacheReadsFree;

  private @Nullable Quota quota;

  /** What running calls have paid, and so the most that they could give back. */
  private QuotaCost held = QuotaCost.NONE;

  private long throttled;
  private long refused;
  private long overloaded;
  private long ignored;

  /** Makes books with nothing spent. Without a quota, they have only what feedback teaches. */
  public Quotas(@Nullable Quota quota, String model, StepClock clock) {
    this.clock = clock;
    this.quota = quota;
    this.upstreams = new Upstreams(model, quota);
    this.rates = new Rates(configured());
    this.active = quota != null;
    this.cacheReadsFree = configured().rule().cacheReadsFree();
  }

  /** Returns whether a prompt's digests could lower its price. This needs no lock. */
  public boolean wantsPrefixes() {
    return cacheReadsFree;
  }

  /** Returns whether calls are being charged. This may be called without the lock. */
  public boolean isActive() {
    return active;
  }

  /** Begins to charge calls. */
  public void activate() {
    if (!active) {
      active = true;
    }
  }

  private Quota configured() {
    return quota != null ? quota : Quota.settled();
  }

  private long now() {
    return clock.now();
  }

  /** Swaps in another quota, keeping what has been spent and what has been learned. */
  public void configure(@Nullable Quota next) {
    if (!Objects.equals(next, quota)) {
      quota = next;
      rates.change(configured(), now());
      upstreams.configure(next);
      cacheReadsFree = upstreams.all().stream().anyMatch(each -> each.rule.cacheReadsFree());
    }
  }

  /** Forgets what has been spent and what has been learned. */
  public void reset() {
    rates.reset(configured(), now());
    upstreams.all().forEach(Upstream::forget);
  }

  /** Returns the upstream of this name, which is new if no call has named it lately. */
  public Upstream upstream(String key) {
    activate();
    return upstreams.find(key, this::now);
  }

  public Upstream upstreamOf(Billable call) {
    return Objects.requireNonNullElse(call.upstream, upstreams.unnamed);
  }

  private QuotaCost price(Billable call) {
    Upstream upstream = upstreamOf(call);
    return upstream.price(upstream.need(call), upstream.cached(call, now()));
  }

  private QuotaCost spare(Billable call) {
    return upstreamOf(call).forecast.spare();
  }

  /** Returns what must be left for a call to start: its price, and the deposits with its own. */
  private QuotaCost room(Billable call) {
    Upstream upstream = upstreamOf(call);
    long cached = upstream.cached(call, now());
    QuotaCost price = upstream.price(upstream.need(call), cached);
    long deposits =
        Math.min(upstream.deposits.with(cached, now()), upstream.inputLimit() - price.tokens());
    return deposits <= 0 ? price : price.plus(new QuotaCost(0, deposits, deposits, 0));
  }

  /** Returns how long a call waits because deposits alone would fill the limit. */
  private long depositDelay(Billable call) {
    Upstream upstream = upstreamOf(call);
    long others = upstream.deposits.with(0, now());
    boolean full = others > 0 && others + call.reserved().input() > upstream.inputLimit();
    return full && call.leeway() == Leeway.WAITS ? upstream.deposits.untilOneLapses(now()) : 0;
  }

  /** A delay may end early, when a deposit lapses. */
  private long orUntilLapse(long delay, Billable call) {
    return delay == 0
        ? 0
        : Math.min(delay, Math.max(1, upstreamOf(call).deposits.untilOneLapses(now())));
  }

  /** Returns the nanoseconds until the configured rates allow a call; for ever while one is 0. */
  public long configuredDelay(Billable call) {
    return rates.isEmpty() ? 0 : orUntilLapse(wholeConfiguredDelay(call), call);
  }

  private long wholeConfiguredDelay(Billable call) {
    return neverFits(call) ? Nanos.FOREVER : rates.delay(room(call), spare(call), now());
  }

  /** Returns 0 if a call's upstream allows it now, else the nanoseconds until it might. */
  public long learnedDelay(Billable call) {
    // A nested call's callers are among the calls in flight, and cannot end before it does.
    long crowded = call.isNested() ? 0 : upstreamOf(call).learner.crowdedFor(call.leeway(), now());
    long delay =
        Math.max(crowded, orUntilLapse(Math.max(ratedDelay(call), depositDelay(call)), call));
    return Math.min(delay, upstreamOf(call).learner.untilVerdict(now()));
  }

  private long ratedDelay(Billable call) {
    return upstreamOf(call)
        .learner
        .delay(room(call), spare(call), call.tenantName(), call.leeway(), now());
  }

  /** Returns the delay until {@code call} could start and leave enough for {@code ahead} to. */
  public long delayBeside(Billable ahead, Billable call) {
    long delay = rates.delayBeside(room(ahead), price(call), spare(call), now());
    return upstreamOf(ahead).equals(upstreamOf(call))
        ? Math.max(delay, learnedDelay(ahead))
        : delay;
  }

  /** Returns a delay that a call is sure to have, whatever running calls give back or hear. */
  public long leastDelay(Billable call, boolean prepaid) {
    Upstream upstream = upstreamOf(call);
    long learned = upstream.learner.leastWait(price(call), call.tenantName(), now());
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
        upstreamOf(call)
            .learner
            .statedWait(room(call), spare(call), call.tenantName(), call.leeway(), now());
    return Math.max(wholeConfiguredDelay(call), Math.max(learned, stated));
  }

  /** Returns how much of the tightest configured rate is spent, from 0 to 1. */
  public double load() {
    return rates.load(now());
  }

  /** Returns whether a call is larger than a whole configured rate. */
  public boolean neverFits(Billable call) {
    return !rates.isEmpty() && rates.tooSmallFor(upstreamOf(call).leastPrice(call, now())) != null;
  }

  /** Returns the rate that holds a call back, if any does. */
  public Optional<Rejection.Shortfall> shortfall(Billable call) {
    QuotaCost least = upstreamOf(call).leastPrice(call, now());
    Rate tooSmall = rates.tooSmallFor(least);
    if (tooSmall != null) {
      return Optional.of(new Snapshots.Shortfall(tooSmall, least.on(tooSmall.meter())));
    }
    QuotaCost price = room(call);
    RateLimit slowest = rates.slowest(price, spare(call), now());
    Rate rate =
        slowest != null
            ? slowest.rate()
            : upstreamOf(call).learner.bindingRate(price, spare(call), call.leeway(), now());
    return rate == null
        ? Optional.empty()
        : Optional.of(new Snapshots.Shortfall(rate, price.on(rate.meter())));
  }

  /**
   * Charges a call that is sent now.
   *
   * @param booked false for a call that only its upstream's learning is to know of
   */
  public Charge take(Billable call, boolean booked) {
    activate();
    Upstream upstream = upstreamOf(call);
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
    return charge;
  }

  /** Lets an attempt use its call's charge, though it goes to an upstream of its own. */
  public void redirect(Charge charge, Billable attempt) {
    if (!upstreamOf(attempt).equals(charge.upstream)) {
      charge.learner.dismiss(charge.send, now());
      resend(charge, upstreamOf(attempt), price(attempt), attempt);
    }
  }

  private void resend(Charge charge, Upstream upstream, QuotaCost price, Billable call) {
    charge.learner.ended(charge.send, QuotaCost.NONE, now());
    charge.upstream.deposits.close(charge);
    charge.known = upstream.known(call, now());
    charge.upstream = upstream;
    charge.learner = upstream.learner;
    charge.send = upstream.learner.send(price, call.tenantName(), now());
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
    if (!charge.ended && turnsAway(feedback)) {
      // The learner is about to take back the price at which the call was sent.
      correct(charge, QuotaCost.NONE);
      charge.upstream.deposits.close(charge);
    }
    switch (feedback) {
      case Feedback.ChargedBy named -> {
        charge.upstream.chargesBy(named.rule());
        cacheReadsFree = cacheReadsFree || charge.upstream.rule.cacheReadsFree();
        return QuotaCost.NONE;
      }
      case Feedback.Limit limit -> {
        read(limit, charge);
        return QuotaCost.NONE;
      }
      case Feedback.Served reply -> {
        return QuotaCost.NONE;
      }
      case Feedback.Down verdict -> charge.learner.dismiss(charge.send, now());
      case Feedback.Unserved verdict -> {
        return QuotaCost.NONE;
      }
      case Feedback.Refused verdict -> {
        refused++;
        charge.learner.dismiss(charge.send, now());
      }
      case Feedback.Throttled verdict -> {
        throttled++;
        charge.upstream.deposits.throttled(charge);
        Send send = latestSend(charge, call);
        charge.learner.throttled(verdict, send, now());
      }
      case Feedback.Overloaded verdict -> {
        overloaded++;
        Send send = latestSend(charge, call);
        charge.learner.overloaded(send, now());
      }
    }
    // The request counts. Its tokens do not, unless usage shows that it ran after all.
    boolean settledOnUsage = charge.ended && !charge.paid.equals(charge.price);
    charge.turnedAway = true;
    return settledOnUsage ? QuotaCost.NONE : reprice(charge, new QuotaCost(1, 0, 0, 0));
  }

  private static boolean turnsAway(Feedback feedback) {
    return feedback instanceof Feedback.Down
        || feedback instanceof Feedback.Refused
        || feedback instanceof Feedback.Throttled
        || feedback instanceof Feedback.Overloaded;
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
      ignored++;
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

  /** Returns what is left of an upstream's stated pause, or -1 if that has not changed. */
  public long pauseNews(Upstream upstream) {
    return upstream.learner.pauseNews(now());
  }

  /** Takes in the wait that another replica was told, or with 0 that its probe got through. */
  public void relayed(String key, long wait) {
    upstream(key).learner.relayed(wait, now());
  }

  /** Returns the state now. Where upstreams differ, it shows the tightest of each limit. */
  public QuotaStats stats() {
    var levels =
        new TreeMap<Rate, QuotaStats.Level>(
            Comparator.comparing(Rate::meter).thenComparing(Rate::period));
    long pause = 0;
    int cap = Integer.MAX_VALUE;
    for (RateLimit limit : rates.limits()) {
      long available = (long) Math.floor(limit.available(now()) + 1e-6);
      levels.put(limit.rate(), new Snapshots.Level(limit.rate(), available, false));
    }
    for (Upstream upstream : upstreams.all()) {
      pause = Math.max(pause, upstream.learner.pauseLeft(now()));
      cap = Math.min(cap, upstream.learner.slotCap(now()));
      upstream
          .learner
          .levels(now())
          .forEach(level -> levels.merge(level.rate(), level, Quotas::tighter));
    }
    return new Snapshots.QuotaStats(
        List.copyOf(levels.values()),
        Duration.ofNanos(pause),
        cap == Integer.MAX_VALUE ? OptionalInt.empty() : OptionalInt.of(cap),
        upstreams.areSeveral(),
        throttled,
        refused,
        overloaded,
        ignored);
  }

  private static QuotaStats.Level tighter(QuotaStats.Level first, QuotaStats.Level second) {
    QuotaStats.Level lower = second.rate().amount() < first.rate().amount() ? second : first;
    return new Snapshots.Level(
        lower.rate(), Math.min(first.available(), second.available()), lower.learned());
  }
}
