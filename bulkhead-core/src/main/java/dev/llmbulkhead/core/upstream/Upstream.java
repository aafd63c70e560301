package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.capacity.AdaptiveLimit;
import dev.llmbulkhead.core.upstream.learn.Learner;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** One quota at a provider: how it prices calls, and what its replies have taught. */
public final class Upstream {
  private final String key;
  private final String model;

  final CachedInput cache;
  final Deposits deposits = new Deposits();

  /** The least limit on input that is configured, and the one that was last reported. */
  private long configuredInput;

  long reportedInput = Long.MAX_VALUE;

  Learner learner = new Learner();
  Forecast forecast = new Forecast(ChargingRule.SETTLED);

  /** The rule that prices calls: the configured one, else the one that the provider named. */
  ChargingRule rule = ChargingRule.SETTLED;

  /** Null unless the bulkhead adapts its concurrency. */
  @Nullable AdaptiveLimit adaptiveLimit;

  private @Nullable Quota quota;
  private int waiting;
  private ChargingRule named = ChargingRule.SETTLED;

  /** Makes one that has learned nothing. Some providers' prices depend on the bulkhead's model. */
  Upstream(
      String key,
      String model,
      @Nullable Quota quota,
      PromptCache prompts,
      @Nullable IntSupplier ceiling) {
    this.key = key;
    this.cache = new CachedInput(prompts, key.hashCode() * 0xD1B54A32D192ED03L);
    this.model = model;
    this.adaptiveLimit = ceiling == null ? null : new AdaptiveLimit(ceiling);
    configure(quota);
  }

  /** Returns its name, which is empty for the calls that name none. */
  public String key() {
    return key;
  }

  /** Notes how many calls are waiting for it. */
  public void waiting(int calls) {
    waiting = calls;
    learner.waiting(calls);
    if (adaptiveLimit != null) {
      adaptiveLimit.waiting(calls);
    }
  }

  void configure(@Nullable Quota quota) {
    this.quota = quota;
    ChargingRule chosen = (quota != null ? quota.rule() : named).forModel(model);
    if (!chosen.equals(rule)) {
      rule = chosen;
      forecast = new Forecast(chosen);
    }
    List<Rate> rates = quota == null ? List.of() : quota.rates();
    configuredInput =
        rates.stream()
            .filter(rate -> countsInput(rate.meter()))
            .mapToLong(Rate::burst)
            .min()
            .orElse(Long.MAX_VALUE);
    // A user who chose no provider's preset has said nothing of how its counters behave.
    learner.assume(rule.equals(ChargingRule.SETTLED) ? named : rule, rates);
  }

  static boolean countsInput(Meter meter) {
    return meter == Meter.INPUT_TOKENS || meter == Meter.TOKENS;
  }

  /** Returns the most input that the provider takes at once. */
  long inputLimit() {
    return Math.min(configuredInput, reportedInput - reportedInput / 10);
  }

  /** Returns the share of a call's prompt that is known to be cached, where that makes it free. */
  double known(Billable call, long now) {
    return call.prompt == null || !rule.cacheReadsFree() ? 0 : cache.known(call.prompt, now);
  }

  /** Returns the input tokens of a call that are not expected to count. */
  long cached(Billable call, long now) {
    double known = known(call, now);
    if (known == 0) {
      return 0;
    }
    long cached = (long) (call.reserved().input() * known * cache.trust());
    call.mostCached = Math.max(call.mostCached, cached);
    return cached;
  }

  void chargesBy(ChargingRule named) {
    if (!named.equals(this.named)) {
      this.named = named;
      configure(quota);
    }
  }

  void forget() {
    adaptiveLimit = adaptiveLimit == null ? null : adaptiveLimit.afresh();
    learner = new Learner();
    learner.waiting(waiting);
    configure(quota);
  }

  /** Returns the part of a call's reservation that the provider counts. */
  Reservation need(Billable call) {
    Reservation reserved = call.reserved();
    String uncapped = call.uncappedModel();
    long assumed = uncapped == null ? -1 : MissingCaps.assumedBy(rule, uncapped);
    return assumed < 0 ? reserved : Reservation.of(reserved.input(), assumed);
  }

  QuotaCost price(Billable call, long now) {
    return price(need(call), cached(call, now));
  }

  QuotaCost price(Reservation need, long cached) {
    return priceOf(forecast.input(need) - cached, forecast.output(need));
  }

  /** Returns the least that the provider is known to ask of a call on arrival. */
  QuotaCost leastPrice(Billable call, long now) {
    long cached = Math.max(cached(call, now), rule.cacheReadsFree() ? call.mostCached : 0);
    Reservation need = need(call);
    long cap = Math.min(need.maxOutput(), call.reserved().maxOutput());
    return priceOf(
        need.input() - cached, rule.onArrival(Meter.OUTPUT_TOKENS, Reservation.of(0, cap)));
  }

  QuotaCost priceOf(long input, long output) {
    return new QuotaCost(1, rule.upFront(Meter.TOKENS, input, output), input, output);
  }
}
