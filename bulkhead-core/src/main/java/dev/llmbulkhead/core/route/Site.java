package dev.llmbulkhead.core.route;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.upstream.Billable;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.StepClock;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.limits.Deployment;
import java.util.Optional;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** One deployment at work: its quota, what was learned of it, its running calls and its health. */
public final class Site {
  /** The wait for room that only the end of a call can bring. */
  static final long UNTIL_A_CALL_ENDS = Nanos.FOREVER;

  private static final long SHORTEST_DENIAL = Nanos.SECOND / 20;

  public final String name;
  public final Quotas quotas;

  /** Tells its entries in the prompt cache from others'. */
  final long place;

  final Health health = new Health();
  Deployment settings;
  int running;
  int waiting;

  /** The number of the latest call that it was given, among those of all deployments. */
  long lastUse;

  /** The waiter that its room is kept for, so that calls with more choice cannot starve it. */
  @Nullable Trip keptFor;

  /** Whether a waiter is going here, so that its room cannot be kept for a later one. */
  boolean spokenFor;

  // Other replicas' calls are known only from denials. After one, it is asked for one call at a
  // time, and for two more with each grant.
  private long deniedUntil = Nanos.LONG_AGO;
  private long mayAsk = Integer.MAX_VALUE;

  Site(
      String name,
      Deployment settings,
      String model,
      StepClock clock,
      long number,
      @Nullable IntSupplier ceiling) {
    this.name = name;
    this.settings = settings;
    this.quotas =
        new Quotas(
            settings.quota().orElse(null),
            settings.model().orElse(model),
            clock,
            ceiling == null ? null : () -> Math.min(ceiling.getAsInt(), slots()));
    this.place = number * 0xD1B54A32D192ED03L;
    quotas.activate();
  }

  void configure(Deployment next) {
    settings = next;
    quotas.configure(next.quota().orElse(null));
  }

  /** Returns the model that it runs, if that is not the request's. */
  public Optional<String> model() {
    return settings.model();
  }

  private int slots() {
    return settings.maxConcurrent().orElse(Integer.MAX_VALUE);
  }

  boolean isFull() {
    return running >= slots();
  }

  boolean isPaused() {
    return settings.maxConcurrent().orElse(1) == 0;
  }

  /** Returns 0 if it has room for a call now, else the time after which to ask again. */
  long delay(Billable call, long now) {
    // A nested call's callers are among those running, and cannot end before it does.
    if (isPaused() || (isFull() && !call.isNested()) || mayAsk <= 0) {
      return UNTIL_A_CALL_ENDS;
    }
    long out = call.leeway() == Leeway.WAITS || health.isSurelyOut(now) ? health.delay(now) : 0;
    return Math.max(
        Math.max(out, deniedUntil - now),
        Math.max(quotas.delays().configured(call), quotas.delays().learned(call)));
  }

  /** Returns a wait that a call can count on having here. */
  long sureDelay(Billable call, long now) {
    return isPaused() || health.isOut(now) ? Nanos.FOREVER : quotas.delays().least(call, false);
  }

  /** Returns how much of its tightest limit is in use, from 0 to 1. */
  double load() {
    return Math.max(quotas.load(), (double) running / Math.max(1, slots()));
  }

  void enter() {
    running++;
    mayAsk--;
  }

  void leave() {
    running--;
    mayAsk = Math.max(mayAsk, 1);
  }

  /** Notes that a call's grant stands. */
  public void granted() {
    mayAsk = Math.min(mayAsk + 2, Integer.MAX_VALUE);
  }

  /** Notes that other replicas have left it no room, for about {@code delay}. */
  void denied(long delay, long now) {
    deniedUntil = now + Math.min(delay > 0 ? delay : SHORTEST_DENIAL, Nanos.SECOND);
    mayAsk = 1;
  }
}
