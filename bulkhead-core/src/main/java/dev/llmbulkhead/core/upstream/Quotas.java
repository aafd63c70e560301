package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import java.util.Objects;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One configured quota and the upstreams behind it. {@link Delays} says when a call fits them, and
 * {@link Charges} books what it costs.
 */
public final class Quotas {
  private final StepClock clock;
  private final Upstreams upstreams;
  private final Rates rates;
  private final QuotaTally tally = new QuotaTally();
  private final Charges charges;
  private final Delays delays;

  /** False until there is a limit to keep or learn, so that plain calls never read the clock. */
  private volatile boolean active;

  private @Nullable Quota quota;

  /**
   * Makes books with nothing spent. Without a quota, they have only what feedback teaches.
   *
   * @param ceiling the most calls at once, if each upstream is to find its own limit below that
   */
  public Quotas(
      @Nullable Quota quota, String model, StepClock clock, @Nullable IntSupplier ceiling) {
    this.clock = clock;
    this.quota = quota;
    this.upstreams = new Upstreams(model, quota, ceiling);
    this.rates = new Rates(configured());
    this.charges = new Charges(clock, upstreams, rates, tally);
    this.delays = new Delays(clock, upstreams, rates, charges);
    this.active = quota != null || ceiling != null;
  }

  public Delays delays() {
    return delays;
  }

  public Charges charges() {
    return charges;
  }

  /** Returns whether a prompt's digests could lower its price. This needs no lock. */
  public boolean wantsPrefixes() {
    return upstreams.haveFreeCacheReads();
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
    return upstreams.of(call);
  }

  /** Returns how much of the tightest configured rate is spent, from 0 to 1. */
  public double load() {
    return rates.load(now());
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
    return tally.stats(rates, upstreams, now());
  }
}
