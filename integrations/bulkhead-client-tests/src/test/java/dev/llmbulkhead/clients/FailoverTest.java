package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Every client over several deployments. */
@ParameterizedClass
@EnumSource(Clients.class)
class FailoverTest extends DeploymentsScenario {
  FailoverTest(Clients kind) {
    super(kind);
  }

  @Test
  void aCallMovesOnUnnoticedIfItFailsBeforeItsFirstByte() throws Exception {
    // Netty's pool in the AWS SDK may miss a refusal, and then waits 10 s.
    if (!kind.name().startsWith("BEDROCK")) {
      targets.put("dead", at(deafAddress()).withKey("deadskey"));
    }
    List<Reply> failures =
        List.of(Reply.status(401), Reply.status(429), Reply.status(500), Reply.dropped());
    for (boolean shared : List.of(false, true)) {
      for (Reply failure : failures) {
        var builder = preferring("home", "dead", "west");
        route(shared ? builder.deduplicate() : builder);
        provider.replyWith(_ -> failure);
        assertThat(ask(Ask.plain()).get()).as(kind.name()).isEqualTo(TEXT);
      }
    }
    for (Reply failure :
        List.of(Reply.status(503), Reply.errorEvent(), Reply.droppedBeforeEvents())) {
      route(preferring("home", "dead", "west"));
      provider.replyWith(_ -> failure);
      assertThat(ask(Ask.stream()).get()).as(kind.name()).isEqualTo(TEXT);
    }

    assertThat(provider.calls()).hasSizeGreaterThanOrEqualTo(11);
    assertThat(west.calls()).hasSize(11);
  }

  @Test
  void aStreamFlowsFromItsFirstEventAndNeverMovesAfterIt() throws Exception {
    route(preferring("home", "west"));
    provider.enqueue(stallingAfter(2).droppedAfterChunks(4));
    Answer cut = start(Ask.stream());
    await("two pieces", () -> cut.pieces() == 2);
    provider.releaseAll();
    cut.failure();

    route(preferring("home", "west"));
    provider.enqueue(stallingAfter(2));
    var left = new Answer();
    left.stopAfter(2);
    client.ask(Ask.stream(), left);
    assertThat(provider.awaitCall(2).awaitEnd()).isEqualTo(ReceivedCall.Outcome.DISCONNECTED);

    assertThat(west.calls()).isEmpty();
  }

  @Test
  void whenNoOtherCanTakeItTheCallerGetsTheLastFailureAsItCame() throws Exception {
    Reply last = Reply.status(500).body("{\"message\":\"Boom\",\"error\":{\"message\":\"Boom\"}}");
    route(preferring("west"));
    west.enqueue(last, last, last);
    Throwable alone = ask(Ask.plain()).failure();

    route(preferring("home", "west"));
    provider.enqueue(Reply.status(429));
    Throwable afterAMove = ask(Ask.plain()).failure();

    // This reply is held back while a deployment that is full is asked in vain.
    route(
        preferring("west")
            .deployment("home", Deployment.of().withMaxConcurrent(0))
            .queueTimeout(Duration.ofMillis(1)));
    Throwable held = ask(Ask.plain()).failure();

    assertThat(west.calls()).hasSize(3);
    for (Throwable failure : List.of(afterAMove, held)) {
      assertThat(failure).hasSameClassAs(alone).hasMessage(alone.getMessage());
      assertThat(Refusals.find(failure)).isEmpty();
    }
  }

  @Test
  void aCallThatWaitsToMoveCanBeCancelled() throws Exception {
    route(preferring("home").deployment("west", Deployment.of().withMaxConcurrent(0)));
    provider.enqueue(Reply.status(500));
    Answer answer;
    try (CallHandle handle = Caller.anonymous().openHandle()) {
      answer = start(Ask.plain().with(handle.headers()));
      awaitPending(1);
    }

    answer.failure();
    assertThat(west.calls()).isEmpty();
  }

  @Test
  void eachTargetGetsItsOwnModelAndKeyOfTheMomentAndNothingOfTheClients() throws Exception {
    var keys = new AtomicInteger();
    targets.put(
        "west",
        at(west.uri())
            .withKey(() -> "westskey" + keys.incrementAndGet() + "\n")
            .withModel("wests-model")
            .forwarding("X-Wanted"));
    Ask ask =
        Ask.plain()
            .with(
                Map.of(
                    "Cookie", "clientsown=1",
                    "OpenAI-Organization", "clientsownorg",
                    "X-Gateway", "clientsownsecret",
                    "X-Wanted", "yes"));
    for (int round = 1; round <= 2; round++) {
      route(preferring("west", "home"));
      west.enqueue(Reply.status(500));
      assertThat(ask(ask.streamed(round == 2)).get()).isEqualTo(TEXT);

      ReceivedCall abroad = west.awaitCall(round);
      assertThat(allOf(abroad))
          .contains("westskey" + round, "wests-model")
          .doesNotContain("clientsown", Ask.MODEL, "llm-bulkhead");
      assertThat(abroad.headers()).containsEntry("x-wanted", "yes");
      ReceivedCall home = provider.awaitCall(round);
      assertThat(allOf(home))
          .contains(CLIENTS_KEY, "clientsownorg", "clientsownsecret", Ask.MODEL)
          .doesNotContain("wests");
      assertThat(abroad.body().replace("wests-model", Ask.MODEL))
          .isEqualToIgnoringWhitespace(home.body());
    }
  }

  @Test
  void aRedirectTakesNoKeyToAnotherHostAndNoFailureShowsOne() throws Exception {
    targets.put("west", at(west.uri()).withHeader("api-key", "westskey"));
    route(preferring("west"));
    try (var elsewhere = SimulatedProvider.start()) {
      west.enqueue(Reply.status(307).header("location", elsewhere.uri() + "/v1/chat/completions"));
      Answer answer = ask(Ask.plain());
      var shown = new StringWriter();
      Throwable failure = answer.text.handle((_, thrown) -> thrown).get();
      if (failure != null) {
        failure.printStackTrace(new PrintWriter(shown));
      }

      assertThat(west.calls()).hasSize(1);
      assertThat(elsewhere.calls()).as(kind.name()).isEmpty();
      assertThat(shown + targets.toString() + events).doesNotContain("westskey");
    }
  }

  private static String allOf(ReceivedCall call) {
    return call.target() + " " + call.headers() + " " + call.body();
  }
}
