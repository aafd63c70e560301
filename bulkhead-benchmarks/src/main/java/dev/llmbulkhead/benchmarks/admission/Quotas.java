package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVATION;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVED;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.time.Duration;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** A slot, a share of the budget, a charge on the quota, and the settlement of both. */
@State(Scope.Benchmark)
public class Quotas implements Comparison {
  private static final String PAIR = "Resilience4j + Bucket4j";
  private static final long AMPLE = 1_000_000_000_000L;
  private static final Duration SECOND = Duration.ofSeconds(1);

  private final LlmBulkhead settled = bulkhead(Quota.settled().limit(Meter.TOKENS, AMPLE, SECOND));
  private final LlmBulkhead anthropic =
      bulkhead(
          Quota.anthropic()
              .limit(Meter.REQUESTS, AMPLE, SECOND)
              .limit(Meter.INPUT_TOKENS, AMPLE, SECOND)
              .limit(Meter.OUTPUT_TOKENS, AMPLE, SECOND));

  /** It refills too slowly for calls to be booked together, and lasts by its burst. */
  private final LlmBulkhead exact =
      bulkhead(Quota.settled().tokensPerMinute(1_000_000).burst(Meter.TOKENS, AMPLE));

  private final Feedback remainder =
      Feedback.limit(Meter.TOKENS, AMPLE, AMPLE / 2).withPeriod(SECOND);

  private final Bulkhead slots = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, true);
  private final Bucket tokens =
      Bucket.builder()
          .addLimit(limit -> limit.capacity(1000 * AMPLE).refillGreedy(1_000_000_000, SECOND))
          .build();

  // Not constants, so that the compiler cannot fold them.
  private long input = 870;
  private long output = 60;

  private static LlmBulkhead bulkhead(Quota quota) {
    return LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS)
        .tokenBudget(Peers.BUDGET)
        .quota(quota)
        .build();
  }

  @Override
  public String title() {
    return "Slot, budget, quota and settlement";
  }

  @Override
  public String description() {
    return """
    One admitted call that also takes 1,000 tokens from a quota, and is refunded the 70 that it did not use. The peers
    are a Resilience4j `Bulkhead` around one Bucket4j bucket, with `tryConsume` and `addTokens`; they keep no budget.

    While calls come microseconds apart and the quota refills as fast, the bulkhead books many with one read of the
    clock. Slower traffic takes the path of the third row, which reads the clock for each step.
    """;
  }

  @Override
  public int order() {
    return 11;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("`run`, a token quota", "run")
            .threads(1, 2)
            .against(PAIR, "pair", Target.timesFaster(2)),
        Row.of("`run`, Anthropic's three limits", "runAnthropic").against(PAIR, "pair"),
        Row.of("`run`, each call booked alone", "runExact").against(PAIR, "pair"),
        Row.of("`run`, with a remainder as feedback", "runWithFeedback").against(PAIR, "pair"));
  }

  private String call(Call call) {
    call.reportUsage(TokenUsage.of(input, output));
    return REPLY;
  }

  @Benchmark
  public String run() {
    return settled.run(REQUEST, RESERVED, this::call);
  }

  @Benchmark
  public String runAnthropic() {
    return anthropic.run(REQUEST, RESERVED, this::call);
  }

  @Benchmark
  public String runExact() {
    return exact.run(REQUEST, RESERVED, this::call);
  }

  @Benchmark
  public String runWithFeedback() {
    return settled.run(
        REQUEST,
        RESERVED,
        call -> {
          call.feedback(remainder);
          return call(call);
        });
  }

  @Benchmark
  public String pair() {
    return slots.executeSupplier(
        () -> {
          if (!tokens.tryConsume(RESERVATION.total())) {
            throw new IllegalStateException("The quota is meant to be ample");
          }
          tokens.addTokens(RESERVATION.total() - input - output);
          return REPLY;
        });
  }
}
