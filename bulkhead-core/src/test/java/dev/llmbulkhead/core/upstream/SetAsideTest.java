package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The order of a fair queue while some of its upstreams hold calls back. */
class SetAsideTest {
  private Rig rig = new Rig("test-model", 1, builder -> builder.fairQueue(20));
  private final List<String> started = new ArrayList<>();
  private final List<Permit> running = new ArrayList<>();

  private static CallOptions to(String upstream, long tokens) {
    return sized(tokens, 0).withUpstream(upstream);
  }

  private CompletableFuture<Admission> enqueue(CallOptions options) {
    CompletableFuture<Admission> call = rig.enqueue(options);
    var _ =
        call.thenAccept(
            admission -> {
              if (admission instanceof Permit permit) {
                started.add(options.upstream().orElseThrow());
                running.add(permit);
              }
            });
    return call;
  }

  private void enqueue(int calls, CallOptions options) {
    IntStream.range(0, calls)
        .forEach(
            _ -> {
              var _ = enqueue(options);
            });
  }

  private void pause(String upstream, int seconds) {
    try (Permit throttled = rig.ask(to(upstream, 100)).orElseThrow()) {
      throttled.feedback(Feedback.throttled(Duration.ofSeconds(seconds)));
    }
  }

  private String order() {
    for (rig.pass(0); !running.isEmpty(); rig.pass(0)) {
      running.removeFirst().release();
    }
    return String.join("", started);
  }

  @Test
  void aPauseThatBeginsWhileCallsWaitLetsOtherUpstreamsPass() {
    enqueue(2, to("a", 100));
    enqueue(1, to("b", 100));
    running.getFirst().feedback(Feedback.throttled(Duration.ofSeconds(1)));

    assertThat(order()).isEqualTo("ab");
    rig.pass(1);
    assertThat(order()).isEqualTo("aba");
  }

  @Test
  void afterItsPauseAnUpstreamSharesByTokensAndHasBankedNoCredit() {
    pause("a", 1);
    enqueue(3, to("a", 200));
    enqueue(3, to("b", 100));
    assertThat(order()).isEqualTo("bbb");
    enqueue(7, to("b", 100));
    rig.pass(1);

    assertThat(order()).matches("b{4,6}abbabbab*");
  }

  @Test
  void aRetryThatLacksTheConfiguredQuotaIsNotPassedByAnyUpstreamsCalls() {
    rig = Rig.waiting(Quota.settled().limit(TOKENS, 100, Duration.ofSeconds(1), 1_000));
    Permit call = rig.ask(to("a", 900)).orElseThrow();
    rig.ask(to("a", 900).within(call)).orElseThrow().release();
    enqueue(1, to("a", 900).within(call));
    enqueue(1, to("b", 10));
    rig.pass(7);
    assertThat(started).isEmpty();

    rig.pass(2);
    assertThat(started).containsExactly("a", "b");
  }

  @Test
  void aRetryDoesNotPassAnEarlierOneOfItsUpstream() {
    rig = Rig.waiting(Quota.settled().limit(TOKENS, 100, Duration.ofSeconds(1), 1_000));
    Permit call = rig.ask(to("a", 900)).orElseThrow();
    rig.ask(to("a", 900).within(call)).orElseThrow().release();
    enqueue(1, to("a", 900).within(call));

    assertThat(rig.ask(to("a", 10).within(call).withTimeout(Duration.ZERO)))
        .isInstanceOf(Rejection.class);
  }

  @Test
  void aWaiterThatIsLeftAloneWaitsAStatedWaitOut() {
    pause("a", 20);
    enqueue(1, to("a", 100));
    enqueue(to("a", 100)).cancel(false);

    rig.pass(19);
    assertThat(started).isEmpty();
    rig.pass(1);
    assertThat(started).hasSize(1);
  }

  /** A check by the second is a guess. A call that lacks tokens too is held by more than that. */
  @ParameterizedTest
  @CsvSource({"100, true", "950, false"})
  void aCallBehindOneThatAGuessHoldsIsSentAtItsTimeoutIfItFits(long tokens, boolean sent) {
    rig =
        Rig.with(
            builder ->
                builder
                    .fairQueue(20)
                    .tokenBudget(1_000)
                    .quota(Quota.openAi().requestsPerMinute(60)));
    enqueue(2, to("a", 100));
    CompletableFuture<Admission> call =
        enqueue(to("a", tokens).withTimeout(Duration.ofMillis(100)));
    rig.pass(0.1);

    assertThat(call.resultNow() instanceof Permit).isEqualTo(sent);
  }

  @Test
  void aCallBehindOneThatLacksTokensIsNotSentAtItsTimeout() {
    rig =
        Rig.with(
            builder ->
                builder
                    .fairQueue(20)
                    .tokenBudget(1_000)
                    .quota(Quota.openAi().requestsPerMinute(60)));
    enqueue(1, to("a", 100));
    enqueue(1, to("a", 950));
    CompletableFuture<Admission> call = enqueue(to("a", 10).withTimeout(Duration.ofMillis(100)));
    rig.pass(0.1);

    assertThat(call.resultNow()).isInstanceOf(Rejection.class);
  }

  @Test
  void aCallThatCannotWaitAtAllIsNotHeldByAGuessEvenUnderLastingOverload() {
    rig = Rig.with(builder -> builder.fairQueue(5).quota(Quota.openAi().requestsPerMinute(60)));
    enqueue(6, to("a", 100));
    rig.pass(2.5);
    enqueue(2, to("a", 100));

    assertThat(rig.ask(to("a", 100))).as("at a full queue").isInstanceOf(Rejection.class);
    assertThat(rig.ask(to("a", 100).withTimeout(Duration.ZERO))).isInstanceOf(Permit.class);
  }
}
