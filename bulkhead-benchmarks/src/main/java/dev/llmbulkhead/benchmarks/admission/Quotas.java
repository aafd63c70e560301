package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVATION;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVED;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.estimates.SampleText;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A slot, a share of the budget, a charge on the quota, and the settlement of both. */
@State(Scope.Benchmark)
public class Quotas implements Comparison {
  private static final String PAIR = "Resilience4j + Bucket4j";
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final long REQUESTS = 10_000;
  private static final long TOKENS = 2_000_000;
  private static final int OUTPUT_CAP = 1024;

  /** Prompts of 1 KB, the same for us and the peers, and the tokenizer that the peers need. */
  @State(Scope.Thread)
  @SuppressWarnings("NullAway.Init") // JMH runs the set-up first.
  public static class Prompts {
    private static final int TEXTS = 256;

    @Param("ENGLISH")
    public SampleText kind;

    private String[] texts;
    private Encoding tokenizer;
    private int turn;

    @Setup
    public void write() throws IOException {
      texts = kind.texts(TEXTS, 1024);
      tokenizer = Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);
    }

    String next() {
      return texts[turn++ & (TEXTS - 1)];
    }
  }

  private final HurriedClock clock = new HurriedClock();
  private final LlmBulkhead settled = bulkhead(Quota.settled().tokensPerMinute(TOKENS));
  private final LlmBulkhead anthropic =
      bulkhead(Quota.anthropic().inputTokensPerMinute(TOKENS).outputTokensPerMinute(TOKENS / 5));
  private final Feedback remainder =
      Feedback.limit(Meter.TOKENS, TOKENS, TOKENS - RESERVATION.total()).withPeriod(MINUTE);

  private final Bulkhead slots = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, true);
  private final Bucket requests = bucket(REQUESTS);
  private final Bucket tokens = bucket(TOKENS);

  // Not constants, so that the compiler cannot fold them.
  private long input = 870;
  private long promptInput = 220;
  private long output = 60;

  private LlmBulkhead bulkhead(Quota quota) {
    return LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS)
        .tokenBudget(Peers.BUDGET)
        .quota(quota.requestsPerMinute(REQUESTS))
        .timeSource(clock)
        .build();
  }

  private Bucket bucket(long perMinute) {
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(perMinute).refillGreedy(perMinute, MINUTE))
        .withCustomTimePrecision(clock)
        .build();
  }

  @Override
  public String title() {
    return "A call under a quota";
  }

  @Override
  public String description() {
    return """
    One admitted call with an empty callback, under 10,000 requests and 2,000,000 tokens a minute. It takes a slot,
    budget and quota, reports its usage, and is refunded what it did not use. The peers are a Resilience4j `Bulkhead`
    around two Bucket4j buckets, for requests and tokens, with `tryConsume` and `addTokens`; they keep no budget.

    A whole call builds a fresh request from the next of 256 prompts of 1 KB, and estimates it. The peers count the same
    prompts exactly, with JTokkit's o200k, which is at its fastest on few, common words. The other rows start from a
    ready reservation of 1,000 tokens.

    A benchmark would spend such a quota at once, so both sides get a clock that skips %d ms before each call: a
    `TimeSource` for us, a `TimeMeter` for Bucket4j. It still reads each side's default clock, and the skip is in both
    times. A run fails if any call is refused.
    """
        .formatted(HurriedClock.MILLIS_A_CALL);
  }

  @Override
  public int order() {
    return 11;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        wholeCall("this manual", SampleText.MANUAL),
        wholeCall("few words", SampleText.ENGLISH),
        Row.of("`run`, a ready reservation", "run").threads(1, 2).against(PAIR, "pair"),
        Row.of("`run`, Anthropic's three limits", "runAnthropic").against(PAIR, "pair"),
        Row.of("`run`, with a remainder as feedback", "runWithFeedback").against(PAIR, "pair"));
  }

  private static Row wholeCall(String english, SampleText kind) {
    return Row.of("A whole call, 1 KB of English, " + english, "whole")
        .param("kind", kind)
        .against(PAIR + " + JTokkit", "pairWithTokenizer", Target.timesFaster(20));
  }

  private String reply(Call call, long inputUsed) {
    call.reportUsage(TokenUsage.of(inputUsed, output));
    return REPLY;
  }

  @Benchmark
  public String whole(Prompts prompts) {
    clock.skip();
    LlmRequest request = LlmRequest.builder().user(prompts.next()).maxTokens(OUTPUT_CAP).build();
    return settled.run(request, call -> reply(call, promptInput));
  }

  @Benchmark
  public String run() {
    clock.skip();
    return settled.run(REQUEST, RESERVED, call -> reply(call, input));
  }

  @Benchmark
  public String runAnthropic() {
    clock.skip();
    return anthropic.run(REQUEST, RESERVED, call -> reply(call, input));
  }

  @Benchmark
  public String runWithFeedback() {
    clock.skip();
    return settled.run(
        REQUEST,
        RESERVED,
        call -> {
          call.feedback(remainder);
          return reply(call, input);
        });
  }

  @Benchmark
  public String pairWithTokenizer(Prompts prompts) {
    clock.skip();
    return guard(prompts.tokenizer.countTokensOrdinary(prompts.next()) + OUTPUT_CAP, promptInput);
  }

  @Benchmark
  public String pair() {
    clock.skip();
    return guard(RESERVATION.total(), input);
  }

  private String guard(long reserved, long inputUsed) {
    return slots.executeSupplier(
        () -> {
          if (!requests.tryConsume(1) || !tokens.tryConsume(reserved)) {
            throw new IllegalStateException("No call is meant to be refused");
          }
          tokens.addTokens(reserved - inputUsed - output);
          return REPLY;
        });
  }
}
