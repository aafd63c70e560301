package dev.llmbulkhead.clients;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.monitor.BulkheadEvent.Released;
import dev.llmbulkhead.monitor.BulkheadEvent.UsageReported;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A call holds its capacity for just as long as its work goes on. */
@ParameterizedClass
@EnumSource(Clients.class)
class CallsTest extends Scenario {
  CallsTest(Clients kind) {
    super(kind);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aCallIsSettledWithTheProvidersFigures(boolean streamed) throws Exception {
    use(slots(1));

    assertThat(ask(Ask.plain().streamed(streamed)).get()).isEqualTo(TEXT);

    Released released = releases(1).getFirst();
    assertThat(released.complete()).isTrue();
    assertThat(released.usage())
        .contains(TokenUsage.of(provider.awaitCall(1).inputTokens(), OUTPUT_TOKENS));
    assertThat(released.call().request().model()).contains(Ask.MODEL);
    assertThat(released.call().reservation().maxOutput()).isEqualTo(Ask.MAX_TOKENS);
  }

  @Test
  void aStreamArrivesPieceByPieceAndHoldsItsSlotToTheEnd() throws Exception {
    use(slots(1));
    provider.enqueue(stallingAfter(3));

    Answer answer = start(Ask.stream());
    await("three pieces", () -> answer.pieces() == 3);

    assertThat(bulkhead.stats().slotsInUse()).isOne();
    assertThat(events(UsageReported.class).getLast().usage().output()).isBetween(3L, 5L);
    provider.releaseAll();
    assertThat(answer.get()).isEqualTo(TEXT);
    assertThat(bulkhead.stats().slotsInUse()).isZero();
  }

  @Test
  void aStreamThatIsCancelledHalfwayFreesItsSlotAndItsConnection() throws Exception {
    use(slots(1));
    provider.enqueue(stallingAfter(2));
    Answer answer = start(Ask.stream());
    await("two pieces", () -> answer.pieces() == 2);

    answer.stopAfter(3);
    provider.awaitCall(1).releaseChunks(1);

    Released released = releases(1).getFirst();
    assertThat(released.complete()).isFalse();
    assertThat(released.usage().orElseThrow().output()).isPositive();
    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aCallThatIsCancelledWhileQueuedIsNeverSent(boolean streamed) throws Exception {
    use(slots(1).maxQueue(1));
    try (Permit _ = takeSlot()) {
      Answer answer = start(Ask.plain().streamed(streamed));
      awaitPending(1);

      answer.cancel();

      awaitPending(0);
    }
    assertThat(bulkhead.stats().counters().rejected(RejectReason.ABORTED)).isOne();
    assertThat(provider.calls()).isEmpty();
  }

  @Test
  void aCallThatIsCancelledBeforeItsReplyIsCutOff() throws Exception {
    use(slots(1));
    provider.holdAll();
    Answer answer = start(Ask.plain());
    ReceivedCall sent = provider.awaitCall(1);

    answer.cancel();

    assertThat(sent.awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    assertThat(releases(1)).hasSize(1);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aQueuedCallRunsOnceASlotIsFree(boolean streamed) throws Exception {
    use(slots(1).maxQueue(1));
    Answer answer;
    try (Permit _ = takeSlot()) {
      answer = start(Ask.plain().streamed(streamed));
      awaitPending(1);
      if (client.async) {
        assertThat(answer.returned.get(20, SECONDS)).isTrue();
      }
      assertThat(provider.calls()).isEmpty();
    }
    assertThat(answer.get()).isEqualTo(TEXT);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aDroppedConnectionFailsTheCallAndFreesItsSlot(boolean streamed) throws Exception {
    use(slots(1));
    provider.enqueue(Reply.dropped(), Reply.normal().droppedAfterChunks(2));

    for (int drops = 1; drops <= 2; drops++) {
      assertThat(Refusals.find(ask(Ask.plain().streamed(streamed)).failure())).isEmpty();
      assertThat(releases(drops).getLast().complete()).isFalse();
    }
    assertThat(ask(Ask.plain().streamed(streamed)).get()).isEqualTo(TEXT);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void a429PausesTheNextCall(boolean streamed) throws Exception {
    use(slots(1));
    provider.enqueue(Reply.status(429).header("retry-after", "50"));

    assertThat(Refusals.find(ask(Ask.plain().streamed(streamed)).failure())).isEmpty();

    releases(1);
    assertThat(bulkhead.stats().quota().orElseThrow().pause())
        .isGreaterThan(Duration.ofSeconds(25));
    assertThat(refusal(ask(Ask.plain()))).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(provider.calls()).hasSize(1);
  }

  @Test
  void a429ForSpendingPausesNobodyEvenIfTheClientRetriesWithoutReadingIt() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    provider.enqueue(
        Reply.status(429)
            .header("retry-after-ms", "1")
            .body("{\"error\":{\"code\":\"insufficient_quota\",\"message\":\"No credit\"}}"));

    start(Ask.plain());

    releases(client.retries() ? 2 : 1);
    QuotaStats quota = bulkhead.stats().quota().orElseThrow();
    assertThat(quota.refused()).isOne();
    assertThat(quota.throttled()).isZero();
  }

  @Test
  void oneCredentials429DoesNotPauseAnother() throws Exception {
    use(slots(1));
    Client first = client;
    Client second = open(HttpBulkhead.of(bulkhead), "other key", 0);
    provider.enqueue(Reply.status(429).header("retry-after", "50"));
    var throttled = new Answer();
    first.ask(Ask.plain(), throttled);
    throttled.failure();
    releases(1);

    client = second;

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aRefusalIsNotRetried(boolean streamed) throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 2);

    try (Permit _ = takeSlot()) {
      assertThat(refusal(ask(Ask.plain().streamed(streamed))))
          .isEqualTo(RejectReason.CONCURRENCY_LIMIT);
    }

    assertThat(bulkhead.stats().counters().rejected()).isOne();
    assertThat(provider.calls()).isEmpty();
  }

  @Test
  void anAsynchronousWaitIsFinite() throws Exception {
    use(slots(1).maxQueue(1));
    client = open(HttpBulkhead.of(bulkhead).withLongestWait(Duration.ofMillis(5)), "key", 0);
    assumeTrue(
        client.async && kind != Clients.OKHTTP_ASYNC,
        "Does not apply to a client that blocks a thread");

    try (Permit _ = takeSlot()) {
      assertThat(refusal(ask(Ask.stream()))).isEqualTo(RejectReason.TIMEOUT);
    }
  }

  @ParameterizedTest(name = "deduplicated: {0}")
  @ValueSource(booleans = {false, true})
  void cancelsAtAnyMomentLeaveEverySlotUsable(boolean deduplicated) throws Exception {
    use(deduplicated ? slots(2).fairQueue(100).deduplicate() : slots(2).fairQueue(100));
    if (kind.name().matches("(JDK|LANGCHAIN4J|REST_CLIENT).*")) {
      // A cancel in the JDK's client can close a pooled connection that the next call has taken.
      provider.replyWith(_ -> Reply.normal().header("connection", "close"));
    }
    var random = new Random(6);
    var kept = new ArrayList<Answer>();

    for (int i = 0; i < 40; i++) {
      Answer answer = start(Ask.plain().streamed(random.nextBoolean()));
      if (i % 4 == 0) {
        kept.add(answer);
      } else {
        LockSupport.parkNanos(random.nextInt(4_000_000));
        answer.cancel();
      }
    }

    for (Answer answer : kept) {
      assertThat(answer.get()).isEqualTo(TEXT);
    }
  }

  @Test
  void aCallThatGeneratesNothingPassesAFullBulkhead() throws Exception {
    use(slots(0));

    client.listModels(Ask.plain().with(Caller.ofTenant("acme").headers()));

    assertThat(provider.calls()).hasSize(1);
    assertThat(events).isEmpty();
  }

  @Test
  void aModelWithoutABulkheadIsSentAsItIs() throws Exception {
    use(slots(0));
    client = open(HttpBulkhead.byModel(model -> model.equals(Ask.MODEL) ? null : bulkhead), "k", 0);

    assertThat(ask(Ask.plain().with(Caller.ofTenant("acme").headers())).get()).isEqualTo(TEXT);
    assertThat(events).isEmpty();
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void defaultOptionsCanObserve(boolean streamed) throws Exception {
    use(slots(0));
    CallOptions observing = CallOptions.defaults().withMode(Mode.OBSERVE);
    client = open(HttpBulkhead.of(bulkhead).withDefaults(observing), "key", 0);

    assertThat(ask(Ask.plain().streamed(streamed)).get()).isEqualTo(TEXT);

    awaitIdle();
    assertThat(bulkhead.stats().bypasses().total()).isOne();
    assertThat(bulkhead.stats().bypasses().outputTokens()).isEqualTo(OUTPUT_TOKENS);
  }
}
