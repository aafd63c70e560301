package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadEvent.Admitted;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is calling, and inside which admitted call, is known on whatever thread a client uses. */
@ParameterizedClass
@EnumSource(Clients.class)
class CallersTest extends Scenario {
  CallersTest(Clients kind) {
    super(kind);
  }

  @Test
  void twoTenantsTakeTurns() throws Exception {
    use(slots(1).fairQueue(10));
    List<String> arrivals = List.of("big", "big", "big", "small");
    try (Permit _ = takeSlot()) {
      for (int i = 0; i < arrivals.size(); i++) {
        start(Ask.plain().with(Caller.ofTenant(arrivals.get(i)).headers()));
        awaitPending(i + 1);
      }
    }

    releases(5);
    assertThat(tenants().subList(1, 3)).containsExactlyInAnyOrder("big", "small");
  }

  @Test
  void aBulkheadWithoutClassesIgnoresTheCallersClass() throws Exception {
    use(slots(1));

    Caller.anonymous().withClass("chat").call(() -> ask(Ask.plain())).get();

    assertThat(events(Admitted.class).getFirst().call().admissionClass()).isEmpty();
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aHeaderWinsOverABlock(boolean streamed) throws Exception {
    use(
        slots(1)
            .admissionClass("bulk", ClassLimits.none())
            .admissionClass("chat", ClassLimits.none()));
    Caller block = Caller.ofTenant("block").withClass("chat").withPriority(Priority.HIGH);
    Ask ask = Ask.plain().streamed(streamed).with(Caller.ofTenant("Zoë & 株式会社").headers());

    block.call(() -> ask(ask)).get();

    var call = events(Admitted.class).getFirst().call();
    assertThat(call.tenant()).contains("Zoë & 株式会社");
    assertThat(call.admissionClass()).contains("chat");
    assertThat(call.priority()).isEqualTo(Priority.HIGH);
  }

  @Test
  void headersThatAGatewayForwardsDoNotCount() throws Exception {
    use(
        slots(1)
            .admissionClass("paid", ClassLimits.none())
            .admissionClass("free", ClassLimits.none()));
    String sealedForAnother = Caller.ofTenant("paid").headers().get(ReservedHeaders.TENANT);
    Map<String, String> forwarded =
        Map.of(
            ReservedHeaders.TENANT,
            "other",
            ReservedHeaders.CLASS,
            sealedForAnother,
            ReservedHeaders.PRIORITY,
            "high",
            ReservedHeaders.HANDLE,
            "unknown",
            "llm-bulkhead-tennant",
            "");

    Caller.ofTenant("user").withClass("free").call(() -> ask(Ask.plain().with(forwarded))).get();

    var call = events(Admitted.class).getFirst().call();
    assertThat(call.tenant()).contains("user");
    assertThat(call.admissionClass()).contains("free");
    assertThat(call.priority()).isEqualTo(Priority.NORMAL);
  }

  @Test
  void theFallbackIsAskedOnTheCallersThreadForWhatNoBlockSays() throws Exception {
    use(slots(1));
    Thread here = Thread.currentThread();
    HttpBulkhead routes =
        HttpBulkhead.of(bulkhead)
            .withFallbackCaller(
                () -> here.equals(Thread.currentThread()) ? Caller.ofTenant("signed in") : null);
    client = open(routes, "key", 0);

    ask(Ask.plain()).get();
    Caller.ofTenant("block").call(() -> ask(Ask.plain())).get();

    assertThat(tenants()).containsExactly("signed in", "block");
  }

  @Test
  void aWrapperThatForwardsToTheBulkheadIsAdmittedOnce() throws Exception {
    use(slots(1));
    LlmBulkhead wrapper = forwarding(LlmBulkhead.class, bulkhead);
    client = open(HttpBulkhead.of(wrapper), "key", 0);

    assertThat(wrapper.<String, Exception>run(OUTER, _ -> ask(Ask.plain()).get())).isEqualTo(TEXT);

    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  @Test
  void aWrapperThatForwardsToACallIsAdmittedOnce() throws Exception {
    use(slots(1));

    try (Permit permit = takeSlot()) {
      Caller working = Caller.anonymous().within(bulkhead, forwarding(Call.class, permit));
      assertThat(working.call(() -> ask(Ask.plain())).get()).isEqualTo(TEXT);
    }

    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  @Test
  void aBulkheadThatRequiresATenantRefusesACallWithout() throws Exception {
    use(slots(1).requireTenant());

    assertThat(refusal(ask(Ask.plain()))).isEqualTo(RejectReason.NO_TENANT);
    assertThat(Caller.ofTenant("acme").call(() -> ask(Ask.plain())).get()).isEqualTo(TEXT);
  }

  @Test
  void anotherBulkheadOfTheSameNameLendsNothing() throws Exception {
    use(slots(1).admissionClass("ours", ClassLimits.none()));
    LlmBulkhead namesake = slots(1).admissionClass("theirs", ClassLimits.none()).build();

    String text = namesake.run(OUTER, _ -> ask(Ask.plain()).get());

    assertThat(text).isEqualTo(TEXT);
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  private static <T> T forwarding(Class<T> type, T target) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> method.invoke(target, arguments)));
  }

  @Test
  void aHeaderBoundsTheWait() throws Exception {
    use(slots(1).maxQueue(1));
    client = open(HttpBulkhead.of(bulkhead).trustingAllHeaders(), "key", 0);
    try (Permit _ = takeSlot()) {
      assertThat(refusal(ask(Ask.plain().with(Map.of("LLM-Bulkhead-Timeout", "5ms")))))
          .isEqualTo(RejectReason.TIMEOUT);
    }
  }

  @Test
  void aWrongHeaderFailsTheCallByName() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead).trustingAllHeaders(), "key", 0);

    Throwable failure = ask(Ask.plain().with(Map.of("llm-bulkhead-tennant", "acme"))).failure();

    assertThat(failure).hasStackTraceContaining("llm-bulkhead-tennant");
    assertThat(provider.calls()).isEmpty();
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aHandleWithdrawsAWaiter(boolean streamed) throws Exception {
    use(slots(1).maxQueue(1));
    try (Permit _ = takeSlot()) {
      Answer answer;
      try (CallHandle handle = Caller.anonymous().openHandle()) {
        answer = start(Ask.plain().streamed(streamed).with(handle.headers()));
        awaitPending(1);
      }
      answer.failure();
      assertThat(bulkhead.stats().pending()).isZero();
    }
    assertThat(provider.calls()).isEmpty();
  }

  @Test
  void aHandleCarriesItsCallerAndCutsOffAStream() throws Exception {
    use(slots(1));
    provider.enqueue(stallingAfter(2));
    Map<String, String> headers;
    try (CallHandle handle = Caller.ofTenant("acme").openHandle()) {
      headers = handle.headers();
      Answer answer = start(Ask.stream().with(headers));
      await("two pieces", () -> answer.pieces() == 2);
    }
    // Beneath openai-java, a connection is let go only once the read under way has returned.
    provider.awaitCall(1).releaseChunks(1);

    assertThat(releases(1).getFirst().call().tenant()).contains("acme");
    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    ask(Ask.plain().with(headers)).failure();
    assertThat(provider.calls()).hasSize(1);
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aToolLoopNeedsOneSlotAndKeepsItsTenant(boolean streamed) throws Exception {
    use(slots(1));
    var answer = new Answer();

    Caller.ofTenant("acme").run(() -> client.toolLoop(Ask.plain().streamed(streamed), answer));

    assertThat(answer.get()).isEqualTo(TEXT);
    assertThat(provider.awaitCall(2).body()).contains("sunny");
    assertThat(tenants()).containsExactly("acme", "acme");
  }

  @ParameterizedTest(name = "streamed: {0}")
  @ValueSource(booleans = {false, true})
  void aToolLoopInsideACallbackIsAdmittedOnce(boolean streamed) throws Exception {
    use(slots(1).deduplicate());
    client = open(HttpBulkhead.byModel(_ -> bulkhead), "key", 0);
    var answer = new Answer();

    String text =
        bulkhead.run(
            OUTER,
            _ -> {
              client.toolLoop(Ask.plain().streamed(streamed), answer);
              return answer.get();
            });

    assertThat(text).isEqualTo(TEXT);
    assertThat(bulkhead.stats().counters().admitted()).isOne();
    assertThat(releases(1).getFirst().usage().orElseThrow().input())
        .isEqualTo(provider.awaitCall(1).inputTokens() + provider.awaitCall(2).inputTokens());
  }

  @Test
  void aRetryInsideACallbackIsAdmittedOnce() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    assumeTrue(client.retries(), "Does not apply to a client that never retries");
    provider.enqueue(Reply.status(500).header("retry-after-ms", "1"));

    String text = bulkhead.run(OUTER, _ -> ask(Ask.plain()).get());

    assertThat(text).isEqualTo(TEXT);

    assertThat(provider.calls()).hasSize(2);
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  @Test
  void aStreamKeepsTheSlotOfACallbackThatHasReturned() throws Exception {
    use(slots(1));
    provider.enqueue(stallingAfter(1));

    Answer answer =
        bulkhead.run(
            OUTER,
            _ -> {
              Answer started = start(Ask.stream());
              await("a piece", () -> started.pieces() == 1);
              return started;
            });

    assertThat(bulkhead.stats().slotsInUse()).isOne();
    provider.releaseAll();
    assertThat(answer.get()).isEqualTo(TEXT);
    assertThat(releases(1)).hasSize(1);
  }

  @Test
  void eachItemOfABatchIsAdmittedOnce() throws Exception {
    use(slots(1));

    List<String> texts =
        bulkhead.batch(List.of(1, 2, 3), _ -> OUTER).run((_, _) -> ask(Ask.plain()).get());

    assertThat(texts).containsExactly(TEXT, TEXT, TEXT);
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(3);
  }
}
