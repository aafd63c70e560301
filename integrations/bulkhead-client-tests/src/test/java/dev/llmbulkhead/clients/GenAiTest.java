package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.genai.types.GenerateContentConfig;
import com.google.genai.types.Tool;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.genai.BulkheadGenAi;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What is peculiar to google-genai: its retrier, its dispatcher and its futures. */
class GenAiTest extends Scenario {
  GenAiTest() {
    super(Clients.GENAI_ASYNC);
  }

  @Test
  void eachRetryIsAdmittedAndHeard() throws Exception {
    use(slots(1).maxQueue(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 2);
    provider.enqueue(Reply.status(429), Reply.status(500));

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);

    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(3);
    assertThat(bulkhead.stats().quota().orElseThrow().throttled()).isOne();
  }

  @Test
  void theBulkheadSeesEveryCallAndTheSdkStillSendsFiveAtOnce() throws Exception {
    use(slots(8).maxQueue(100));
    provider.holdAll();

    List<Answer> answers = Stream.generate(() -> ask(Ask.plain())).limit(30).toList();

    awaitPending(22);
    provider.awaitCalls(5);
    assertThat(provider.calls()).hasSize(5);
    provider.releaseAll();
    for (Answer answer : answers) {
      assertThat(answer.get()).isEqualTo(TEXT);
    }
  }

  @Test
  void aChatsFutureThatIsGivenUpLeavesTheQueue() {
    use(slots(1).maxQueue(1));
    try (var genAi = BulkheadGenAi.protect(GenAiSdkClient.bare(provider.uri(), "k", 2), bulkhead);
        Permit _ = takeSlot()) {
      var reply = genAi.async.chats.create(Ask.MODEL).sendMessage("Hi");
      awaitPending(1);
      reply.cancel(true);

      awaitPending(0);
      assertThat(bulkhead.stats().counters().rejected(RejectReason.ABORTED)).isOne();
    }
  }

  @Test
  void dependentStagesKeepTheCallerAndPassACancelToTheirOwnCall() throws Exception {
    use(slots(1).requireTenant());
    provider.holdAll();
    try (var genAi = BulkheadGenAi.protect(GenAiSdkClient.bare(provider.uri(), "k", 2), bulkhead)) {
      var models = genAi.async.models;
      var chain =
          Caller.ofTenant("acme")
              .call(() -> models.generateContent(Ask.MODEL, "One", null))
              .thenApplyAsync(reply -> reply.text())
              .thenCompose(text -> models.generateContent(Ask.MODEL, text, null))
              .thenApply(reply -> reply.text());
      provider.awaitCall(1).release();
      var second = provider.awaitCall(2);
      chain.cancel(true);

      assertThat(second.awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
      releases(2);
      assertThat(tenants()).containsExactly("acme", "acme");
    }
  }

  public static final class Weather {
    private Weather() {}

    public static String weather() {
      return "sunny";
    }
  }

  @Test
  void automaticFunctionCallingKeepsTheCaller() throws Exception {
    use(slots(1).requireTenant());
    var tool = Tool.builder().functions(Weather.class.getMethod("weather"));
    var config = GenerateContentConfig.builder().tools(tool).build();
    try (var genAi = BulkheadGenAi.protect(GenAiSdkClient.bare(provider.uri(), "k", 0), bulkhead)) {
      Caller.ofTenant("acme")
          .call(() -> genAi.async.models.generateContent(Ask.MODEL, "Hi", config))
          .get();
    }

    assertThat(tenants()).containsExactly("acme", "acme");
  }

  @Test
  void aStreamThatFailsToBeReadIsReleasedThoughNobodyClosesIt() {
    use(slots(1));
    provider.enqueue(Reply.normal().heldAfterChunks(2));
    try (var genAi = BulkheadGenAi.protect(GenAiSdkClient.bare(provider.uri(), "k", 0), bulkhead);
        var events = genAi.models.generateContentStream(Ask.MODEL, "Hi", null)) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> events.forEach(_ -> {}))
          .hasCauseInstanceOf(InterruptedIOException.class);
      assertThat(Thread.interrupted()).isTrue();

      assertThat(bulkhead.stats().inFlight()).isZero();
    }
  }

  @Test
  void anEmbeddingThroughAClientThatIsProtectedTwiceIsAdmittedOnce() {
    use(slots(1));
    provider.enqueue(Reply.status(200).body("{\"embeddings\":[{\"values\":[0.5]}]}"));
    try (var genAi = GenAiSdkClient.bare(provider.uri(), "key", 0)) {
      BulkheadGenAi.protect(BulkheadGenAi.protect(genAi, bulkhead), bulkhead);

      var reply = genAi.async.models.embedContent("gemini-embedding-001", "Hello", null).join();

      assertThat(reply.embeddings().orElseThrow()).hasSize(1);
    }
    var call = releases(1).getFirst().call();
    assertThat(call.request().textLength()).isEqualTo(5);
    assertThat(call.reservation().maxOutput()).isZero();
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }
}
