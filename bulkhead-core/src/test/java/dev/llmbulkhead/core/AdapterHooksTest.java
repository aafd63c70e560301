package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class AdapterHooksTest {
  private static final LlmRequest REQUEST = LlmRequest.builder().user("hello").build();

  @Test
  void currentCallsHoldsTheInnermostCallOfEachBulkhead() {
    LlmBulkhead first = LlmBulkhead.builder("m", 2).build();
    LlmBulkhead second = LlmBulkhead.builder("m", 1).build();

    first.run(
        REQUEST,
        outer -> {
          second.run(
              REQUEST,
              other ->
                  first.run(
                      REQUEST,
                      inner ->
                          assertThat(LlmBulkhead.currentCalls())
                              .isEqualTo(Map.of(first, inner, second, other))));
          assertThat(second.currentCall()).isEmpty();
          return assertThat(LlmBulkhead.currentCalls()).isEqualTo(Map.of(first, outer));
        });

    assertThat(LlmBulkhead.currentCalls()).isEmpty();
  }

  @Test
  void aBulkheadShowsItsTimeoutAndDeduplication() {
    LlmBulkhead plain = LlmBulkhead.builder("m", 1).build();
    LlmBulkhead set =
        LlmBulkhead.builder("m", 1).queueTimeout(Duration.ofSeconds(3)).deduplicate().build();

    assertThat(plain.queueTimeout()).isEmpty();
    assertThat(plain.deduplicates()).isFalse();
    assertThat(set.queueTimeout()).contains(Duration.ofSeconds(3));
    assertThat(set.deduplicates()).isTrue();
  }

  @Test
  void aCallsOwnWayToShareWinsOverTheBulkheads() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("m", 1)
            .deduplicate(Deduplication.defaults().withShareResult(_ -> 0))
            .build();
    CallOptions options = CallOptions.defaults().withShareResult(value -> value + " again");
    var work = new CompletableFuture<String>();

    CompletableFuture<String> leader = bulkhead.run(REQUEST, options, _ -> work);
    CompletableFuture<String> follower = bulkhead.run(REQUEST, options, _ -> work);
    work.complete("hello");

    assertThat(leader).isCompletedWithValue("hello");
    assertThat(follower).isCompletedWithValue("hello again");
  }
}
