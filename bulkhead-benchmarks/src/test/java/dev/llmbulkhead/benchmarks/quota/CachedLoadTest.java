package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.quota.CachedPrompts.ANTHROPIC;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The document case, against the judge under both readings of how a cached prompt is charged. */
class CachedLoadTest {
  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true", "false,false"})
  void questionsAboutACachedDocumentAreAnswered(boolean streamed, boolean wholeFirst) {
    CachedPrompts.Load load = CachedPrompts.document(streamed);
    Fleet best = load.run(ANTHROPIC, wholeFirst, 7, SeeingBalancer::new);

    Fleet ours = load.run(ANTHROPIC, wholeFirst, 7, BulkheadBalancer::splitting);

    assertThat(ours.served).isGreaterThan(best.served * 95 / 100);
    assertThat(ours.throttled()).isLessThanOrEqualTo(0.005);
  }
}
