package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Prefixes;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.stream.Stream;

/** One quota's books on a simulated clock, without a bulkhead around them. */
final class Books {
  /** Ten digests, each a tenth of the way further. */
  static final Prefixes DOCUMENT = prompt("x".repeat(20_480));

  private final SimulatedTime time = new SimulatedTime();
  private final StepClock clock = new StepClock(time);
  final Quotas quotas;
  final Charges charges;
  final Delays delays;

  Books(Quota quota) {
    this(quota, null);
  }

  Books(Quota quota, IntSupplier ceiling) {
    quotas = new Quotas(quota, "test-model", clock, ceiling);
    charges = quotas.charges();
    delays = quotas.delays();
  }

  static Prefixes prompt(String text) {
    return LlmRequest.builder().user(text).build().prefixes();
  }

  /** Returns a call that can wait. */
  static Billable call(long input, long maxOutput) {
    var call = new Billable(null);
    call.reserve(Reservation.of(input, maxOutput));
    call.allow(Leeway.WAITS);
    return call;
  }

  /** Returns a call whose 1,000 tokens are the document. */
  static Billable question() {
    Billable call = call(1_000, 0);
    call.beginsWith(DOCUMENT);
    return call;
  }

  Billable to(String upstream, Billable call) {
    call.sendTo(quotas.upstream(upstream));
    return call;
  }

  Charge send(Billable call) {
    return charges.take(call, true);
  }

  List<Charge> send(int times, Billable call) {
    return Stream.generate(() -> send(call)).limit(times).toList();
  }

  /** Sends a call and ends it with this usage. */
  void serve(Billable call, TokenUsage usage) {
    Charge charge = send(call);
    charges.learnCache(charge, call, usage);
    charges.settle(charge, usage, true);
  }

  void hear(Charge charge, Feedback feedback) {
    charges.hear(charge, feedback, call(0, 0));
  }

  /** Has an empty call bring a report, and end. */
  void report(Meter meter, long limit, long remaining) {
    Charge charge = send(call(0, 0));
    hear(charge, Feedback.limit(meter, limit, remaining));
    charges.settle(charge, null, false);
  }

  long available(Meter meter) {
    return quotas.stats().level(meter).orElseThrow().available();
  }

  void pass(Duration length) {
    time.advance(length);
    clock.tick();
  }

  long now() {
    return clock.now();
  }
}
