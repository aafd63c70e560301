package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.request;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A bulkhead feeds its adaptive estimator, with complete usage only. */
class LearningTest {
  private static final TokenUsage USAGE = TokenUsage.of(120, 10);

  private final Pupil pupil = new Pupil();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(2, new SimulatedTime()).estimator(pupil).build();

  private record Lesson(LlmRequest request, String model, TokenUsage usage) {}

  @Test
  void usageGivenAtReleaseOrLastReportedByFinishedWorkTeaches() {
    LlmRequest named = REQUEST.toBuilder().model("other").build();

    bulkhead.acquire(named).orElseThrow().release(USAGE);
    bulkhead.run(REQUEST, call -> call.reportUsage(USAGE));
    bulkhead.run(REQUEST, DEFAULTS, _ -> "reply", _ -> USAGE);
    bulkhead.stream(REQUEST, DEFAULTS, _ -> Stream.of(USAGE), usage -> usage).forEach(_ -> {});

    Lesson usual = new Lesson(REQUEST, "test-model", USAGE);
    assertThat(pupil.lessons)
        .containsExactly(new Lesson(named, "other", USAGE), usual, usual, usual);
  }

  @Test
  void partialOrUnknownUsageTeachesNothing() {
    var released = record(bulkhead, BulkheadEvent.Released.class);

    try (Permit permit = bulkhead.acquire(REQUEST).orElseThrow()) {
      permit.reportUsage(USAGE);
    }
    bulkhead.acquire(REQUEST).orElseThrow().release(TokenUsage.of(0, 10));
    bulkhead.run(REQUEST, _ -> "no usage");
    assertThatThrownBy(
            () ->
                bulkhead.run(
                    REQUEST,
                    call -> {
                      call.reportUsage(USAGE);
                      throw new IOException();
                    }))
        .isInstanceOf(IOException.class);
    var _ =
        bulkhead.run(
            REQUEST,
            call -> {
              call.reportUsage(USAGE);
              return CompletableFuture.failedFuture(new IOException());
            });
    assertThat(bulkhead.stream(REQUEST, DEFAULTS, _ -> Stream.of(USAGE, USAGE), u -> u).findFirst())
        .isPresent();

    assertThat(pupil.lessons).isEmpty();
    assertThat(released).hasSize(6).noneMatch(BulkheadEvent.Released::complete);
  }

  @Test
  void eachAttemptTeachesWithItsOwnRequestAndTheirSumDoesNot() {
    LlmRequest longer = request("and the tool said");

    bulkhead.run(
        REQUEST,
        call -> {
          bulkhead.run(REQUEST, DEFAULTS.within(call), attempt -> attempt.reportUsage(USAGE));
          return bulkhead.run(longer, DEFAULTS.within(call), attempt -> attempt.reportUsage(USAGE));
        });

    assertThat(pupil.lessons).extracting(Lesson::request).containsExactly(REQUEST, longer);
  }

  @Test
  void anEstimatorThatFailsToLearnDoesNotFailTheRelease() {
    pupil.lessons = List.of();

    bulkhead.acquire(REQUEST).orElseThrow().release(USAGE);

    assertThat(bulkhead.stats().hookErrors()).isEqualTo(1);
    assertIdle(bulkhead);
  }

  private static final class Pupil implements AdaptiveEstimator {
    List<Lesson> lessons = new ArrayList<>();

    @Override
    public long inputTokens(LlmRequest request, String model) {
      return 100;
    }

    @Override
    public void observe(LlmRequest request, TokenUsage usage) {
      observe(request, "unknown", usage);
    }

    @Override
    public void observe(LlmRequest request, String model, TokenUsage usage) {
      lessons.add(new Lesson(request, model, usage));
    }

    @Override
    public List<Correction> corrections() {
      return List.of();
    }

    @Override
    public void reset(String model) {}

    @Override
    public void reset() {}
  }
}
