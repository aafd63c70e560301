package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadEvent;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.Timer;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;

/** The meters that events feed: what {@code stats()} does not keep. They count from the binding. */
final class CallMeters implements Consumer<BulkheadEvent> {
  private record Waits(Timer admitted, Timer rejected) {}

  private final Map<String, Waits> waits = new HashMap<>();
  private final Map<String, Counter> costs = new HashMap<>();
  private final Map<String, Timer> running = new HashMap<>();
  private final Timer deciding;
  private final Counter input;
  private final Counter output;
  private final Counter cacheRead;
  private final Counter cacheWrite;
  private final Counter reasoning;
  private final DistributionSummary overestimates;
  private final DistributionSummary underestimates;

  CallMeters(Meters meters, Set<String> classes) {
    for (String name : classes.isEmpty() ? Set.of(Verdict.NONE) : classes) {
      Meters ofClass = meters.tagged("class", name);
      waits.put(name, new Waits(waitTimer(ofClass, "admitted"), waitTimer(ofClass, "rejected")));
      running.put(name, ofClass.timer("running", "Time from admission to release"));
      costs.put(name, ofClass.counter("cost", "What calls cost, in the currency of the prices"));
    }
    deciding = meters.timer("deciding", "Time spent estimating and deciding");
    input = usage(meters, "input");
    output = usage(meters, "output");
    cacheRead = usage(meters, "cache_read");
    cacheWrite = usage(meters, "cache_write");
    reasoning = usage(meters, "reasoning");
    overestimates = estimateError(meters, "over");
    underestimates = estimateError(meters, "under");
  }

  private static Timer waitTimer(Meters meters, String outcome) {
    return meters.tagged("outcome", outcome).timer("wait", "Time spent in the queue");
  }

  private static Counter usage(Meters meters, String type) {
    return meters.tagged("type", type).counter("usage.tokens", "Tokens that admitted calls used");
  }

  private static DistributionSummary estimateError(Meters meters, String direction) {
    return meters
        .tagged("direction", direction)
        .summary("estimate.error", "The input estimate's error, as a share of the real input");
  }

  @Override
  public void accept(BulkheadEvent event) {
    switch (event) {
      case BulkheadEvent.Admitted admitted -> {
        deciding.record(admitted.deciding());
        ofClass(waits, admitted.call()).admitted.record(admitted.queued());
      }
      case BulkheadEvent.Rejected rejected -> {
        deciding.record(rejected.deciding());
        Objects.requireNonNull(waits.get(Verdict.of(rejected.rejection()).admissionClass()))
            .rejected
            .record(rejected.queued());
      }
      case BulkheadEvent.Released released -> {
        ofClass(running, released.call()).record(released.running());
        released.usage().ifPresent(usage -> count(released, usage));
        released.cost().ifPresent(cost -> charge(released.call(), cost));
      }
      case BulkheadEvent.BypassReleased released ->
          released.cost().ifPresent(cost -> charge(released.call(), cost));
      default -> {}
    }
  }

  private static <M> M ofClass(Map<String, M> meters, CallInfo call) {
    return Objects.requireNonNull(meters.get(call.admissionClass().orElse(Verdict.NONE)));
  }

  private void charge(CallInfo call, BigDecimal cost) {
    ofClass(costs, call).increment(cost.doubleValue());
  }

  private void count(BulkheadEvent.Released released, TokenUsage usage) {
    input.increment((double) usage.input());
    output.increment((double) usage.output());
    cacheRead.increment((double) usage.cacheRead());
    cacheWrite.increment((double) usage.cacheWrite());
    reasoning.increment((double) usage.reasoning());
    // The estimate is of one request, so a sum over several says nothing about it.
    if (released.complete() && released.attempts() == 1 && usage.input() > 0) {
      long estimate = released.call().reservation().input();
      double error = (double) (estimate - usage.input()) / (double) usage.input();
      (error < 0 ? underestimates : overestimates).record(Math.abs(error));
    }
  }
}
