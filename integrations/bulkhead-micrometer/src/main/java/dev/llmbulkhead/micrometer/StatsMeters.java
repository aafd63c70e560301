package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.BulkheadStats.ClassStats;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedStats;
import java.util.Objects;
import java.util.function.Function;

/**
 * The meters that read {@code stats()}. Those of a budget, a class or shared limits come with it.
 */
final class StatsMeters {
  private StatsMeters() {}

  /** Features and class names are fixed when a bulkhead is built, so one snapshot shows them. */
  static void register(Meters meters, BulkheadStats now) {
    boolean budgeted = now.limits().tokenBudget().isPresent();
    slotsAndQueue(meters);
    counters(meters, "", budgeted, BulkheadStats::counters);
    bypasses(meters);
    dedup(meters);
    if (budgeted) {
      budget(meters);
    }
    now.classes().keySet().forEach(name -> admissionClass(meters, name, budgeted));
    if (now.shared().isPresent()) {
      shared(meters, stats -> stats.shared().orElseThrow());
    }
  }

  private static void slotsAndQueue(Meters meters) {
    meters.gauge("slots.used", "Slots held", BulkheadStats::slotsInUse);
    meters.gauge("slots.limit", "Slots there are", s -> s.limits().maxConcurrent());
    meters.gauge("calls.running", "Admitted calls that have not ended", BulkheadStats::inFlight);
    meters.gauge("queue.waiting", "Calls waiting", BulkheadStats::pending);
    meters.gauge("queue.limit", "Calls that may wait", s -> s.limits().maxQueue());
    meters.gauge("revision", "The revision of the limits", s -> s.limits().revision());
    meters.gauge("closed", "1 once the bulkhead is closed", s -> s.closed() ? 1 : 0);
    meters.gauge("shared.lost", "1 while shared limits lack their store", StatsMeters::storeLost);
    meters.total("hook.errors", "Exceptions from the user's hooks", s -> s.hookErrors());
    meters.total("streams.leaked", "Streams dropped unclosed", s -> s.leakedStreams());
    meters.total("permits.leaked", "Permits dropped unclosed", s -> s.leakedPermits());
  }

  /** Every bulkhead has this figure, so that one alert rule suits them all. */
  private static long storeLost(BulkheadStats stats) {
    return switch (stats.shared().map(SharedStats::state).orElse(SharedState.CONNECTED)) {
      case NEVER_CONNECTED, DISCONNECTED -> 1;
      case CONNECTED, CLOSED -> 0;
    };
  }

  private static void budget(Meters meters) {
    meters.gauge("tokens.held", "Tokens held", s -> s.inFlightTokens());
    meters.gauge("tokens.available", "Tokens free", s -> s.availableTokens());
    meters.gauge("tokens.limit", "The budget", s -> s.limits().tokenBudget().orElse(0));
  }

  private static void counters(
      Meters meters, String prefix, boolean budgeted, Function<BulkheadStats, Counters> of) {
    meters.total(prefix + "calls.admitted", "Calls admitted", s -> of.apply(s).admitted());
    meters.total(prefix + "calls.released", "Calls ended", s -> of.apply(s).released());
    for (RejectReason reason : RejectReason.values()) {
      meters
          .tagged("reason", reason)
          .total(prefix + "calls.rejected", "Calls refused", s -> of.apply(s).rejected(reason));
    }
    if (budgeted) {
      meters.total(
          prefix + "tokens.reserved", "Tokens reserved", s -> of.apply(s).reservedTokens());
      meters.total(prefix + "tokens.consumed", "Tokens used", s -> of.apply(s).consumedTokens());
      meters.total(prefix + "tokens.overrun", "Rises of holds", s -> of.apply(s).overrunTokens());
      meters.total(
          prefix + "tokens.refunded",
          "Tokens held but not used",
          s -> of.apply(s).refundedTokens());
    }
  }

  private static void admissionClass(Meters all, String name, boolean budgeted) {
    Meters meters = all.tagged("class", name);
    Function<BulkheadStats, ClassStats> of = s -> Objects.requireNonNull(s.classes().get(name));
    meters.gauge("class.slots.used", "Slots held", s -> of.apply(s).use().slotsInUse());
    meters.gauge(
        "class.slots.borrowed", "Slots above the floor", s -> of.apply(s).use().borrowedSlots());
    meters.gauge("class.calls.running", "Calls that have not ended", s -> of.apply(s).inFlight());
    meters.gauge("class.queue.waiting", "Calls waiting", s -> of.apply(s).pending());
    if (budgeted) {
      meters.gauge("class.tokens.held", "Tokens held", s -> of.apply(s).use().tokensHeld());
      meters.gauge(
          "class.tokens.borrowed",
          "Tokens above the floor",
          s -> of.apply(s).use().borrowedTokens());
    }
    Function<BulkheadStats, Counters> counters = of.andThen(ClassStats::counters);
    counters(meters, "class.", budgeted, counters);
    meters.total(
        "class.calls.borrowed",
        "Admissions that borrowed",
        s -> counters.apply(s).borrowedAdmissions());
    for (AbandonCause cause : AbandonCause.values()) {
      meters
          .tagged("cause", cause)
          .total(
              "class.slots.abandoned",
              "Borrowed slots given back early",
              s -> counters.apply(s).abandoned(cause));
    }
  }

  /** Any call may ask for observe mode, so these are always there. */
  private static void bypasses(Meters meters) {
    meters.gauge("bypass.running", "Bypassed calls running", s -> s.bypasses().running());
    for (RejectReason reason : CallOptions.defaults().shadowReasons()) {
      meters
          .tagged("reason", reason)
          .total(
              "calls.bypassed",
              "Refusals that observe mode overrode",
              s -> s.bypasses().byReason().getOrDefault(reason, 0L));
    }
    String help = "Tokens that bypassed calls used";
    meters.tagged("type", "input").total("bypass.tokens", help, s -> s.bypasses().inputTokens());
    meters.tagged("type", "output").total("bypass.tokens", help, s -> s.bypasses().outputTokens());
  }

  private static void dedup(Meters meters) {
    meters.gauge("dedup.entries", "Calls that can be followed", s -> s.dedup().entries());
    meters.gauge("dedup.followers", "Calls following one now", s -> s.dedup().followers());
    meters.total("dedup.hits", "Calls that have followed one", s -> s.dedup().hits());
  }

  private static void shared(Meters meters, Function<BulkheadStats, SharedStats> of) {
    for (SharedState state : SharedState.values()) {
      meters
          .tagged("state", state)
          .gauge(
              "shared.state",
              "1 for how this replica stands with the store",
              s -> of.apply(s).state() == state ? 1 : 0);
    }
    meters.gauge("shared.replicas", "Replicas sharing the limits", s -> of.apply(s).replicas());
    meters.gauge("shared.slots.used", "Slots held by all replicas", s -> of.apply(s).slotsInUse());
    meters.gauge(
        "shared.tokens.held", "Tokens held by all replicas", s -> of.apply(s).inFlightTokens());
    meters.total("shared.outages", "Losses of the store", s -> of.apply(s).outages());
    meters.total(
        "shared.admitted.alone",
        "Calls admitted without the store",
        s -> of.apply(s).admittedAlone());
  }
}
