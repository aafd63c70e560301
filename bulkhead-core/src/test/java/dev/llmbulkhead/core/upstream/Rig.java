package dev.llmbulkhead.core.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** A bulkhead on a simulated clock, driven through its public interface. */
final class Rig {
  static final LlmRequest REQUEST = LlmRequest.builder().user("Hello").maxTokens(10).build();
  static final int SLOTS = 1000;

  final SimulatedTime time = new SimulatedTime();
  final LlmBulkhead bulkhead;

  /** A permit that is collected is released, so all are kept. */
  private final List<Object> kept = new ArrayList<>();

  Rig(String model, int slots, UnaryOperator<BulkheadBuilder> settings) {
    bulkhead = settings.apply(LlmBulkhead.builder(model, slots).timeSource(time)).build();
  }

  static Rig with(UnaryOperator<BulkheadBuilder> settings) {
    return new Rig("test-model", SLOTS, settings);
  }

  static Rig of(Quota quota) {
    return with(builder -> builder.quota(quota));
  }

  /** Returns a rig with no quota, whose calls are counted from the first. */
  static Rig learning() {
    return with(builder -> builder).counting();
  }

  static Rig waiting(Quota quota) {
    return with(builder -> builder.fairQueue(1000).quota(quota));
  }

  static Rig waitingAndLearning() {
    return with(builder -> builder.fairQueue(1000)).counting();
  }

  private Rig counting() {
    bulkhead.acquire(REQUEST, sized(0, 0).withUpstream("first")).orElseThrow().release();
    return this;
  }

  static CallOptions sized(long input, long maxOutput) {
    return CallOptions.defaults().withReservation(Reservation.of(input, maxOutput));
  }

  Admission ask(long input, long maxOutput) {
    return ask(sized(input, maxOutput));
  }

  Admission ask(CallOptions options) {
    return keep(bulkhead.acquire(REQUEST, options));
  }

  private <T> T keep(T permit) {
    kept.add(permit);
    return permit;
  }

  Permit admit(long input, long maxOutput) {
    return ask(input, maxOutput).orElseThrow();
  }

  Rejection refuse(long input, long maxOutput) {
    Admission admission = ask(input, maxOutput);
    assertThat(admission).isInstanceOf(Rejection.class);
    assertThat(((Rejection) admission).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    return (Rejection) admission;
  }

  CompletableFuture<Admission> enqueue(CallOptions options) {
    return keep(bulkhead.acquireAsync(REQUEST, options));
  }

  /** Makes one call of the given size, which hears this from the provider. */
  void hear(long input, Feedback... feedback) {
    try (Permit permit = admit(input, 0)) {
      for (Feedback each : feedback) {
        permit.feedback(each);
      }
    }
  }

  void pass(double seconds) {
    time.advance(Duration.ofNanos(Math.round(seconds * 1e9)));
  }

  void change(Quota quota) {
    assertThat(bulkhead.applyLimits(bulkhead.limits().nextRevision().withQuota(quota))).isTrue();
  }

  QuotaStats stats() {
    return bulkhead.stats().quota().orElseThrow();
  }

  QuotaStats.Level level(Meter meter) {
    return stats().level(meter).orElseThrow();
  }

  long available(Meter meter) {
    return level(meter).available();
  }
}
