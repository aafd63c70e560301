package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.simulator.Reply;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a bulkhead is told of an attempt that has no final usage, and so what that costs. */
@ParameterizedClass
@EnumSource(Clients.class)
class ChargesTest extends Scenario {
  private final List<Object> told = new CopyOnWriteArrayList<>();

  ChargesTest(Clients kind) {
    super(kind);
  }

  @Test
  void aRefusedAttemptIsUnservedEvenWithoutFeedback() throws Exception {
    use(slots(1));
    client = open(noting().withoutFeedback(), "key", 0);

    for (int status : List.of(400, 500)) {
      provider.enqueue(Reply.status(status));
      ask(Ask.plain().streamed(status == 500)).failure();
      awaitIdle();
    }

    assertThat(told).containsExactly(Feedback.unserved(), Feedback.unserved());
  }

  @ParameterizedTest(name = "deduplicated: {0}")
  @ValueSource(booleans = {false, true})
  void anAttemptThatNeverConnectedIsUnserved(boolean deduplicated) throws Exception {
    use(deduplicated ? slots(1).deduplicate() : slots(1));
    // A socket that is bound and does not listen keeps its port, and refuses connections.
    try (var deaf = new Socket()) {
      deaf.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
      client = kind.open(noting(), URI.create("http://127.0.0.1:" + deaf.getLocalPort()), "key", 0);

      ask(Ask.plain()).failure();
      awaitIdle();
      client.close();
    }

    assertThat(told).containsExactly(Feedback.unserved());
  }

  @Test
  void anAttemptThatWasSentAndCutOffReportsItsOutputSoFar() throws Exception {
    use(slots(1));
    client = open(noting(), "key", 0);
    provider.enqueue(Reply.dropped(), stallingAfter(2).droppedAfterChunks(4));

    ask(Ask.plain()).failure();
    assertThat(releases(1).getLast().usage()).contains(TokenUsage.of(0, 0));
    Answer cut = start(Ask.stream());
    await("two pieces", () -> cut.pieces() == 2);
    provider.releaseAll();
    cut.failure();
    assertThat(releases(2).getLast().usage().orElseThrow().output()).isBetween(2L, 6L);

    assertThat(told).doesNotContain(Feedback.unserved());
  }

  @ParameterizedTest(name = "deduplicated: {0}")
  @ValueSource(booleans = {false, true})
  void aPlainReplyWithoutUsageReportsAnEstimate(boolean deduplicated) throws Exception {
    use(deduplicated ? slots(1).deduplicate() : slots(1));
    String inEveryFormat =
        """
        {"choices": [{"message": {"content": "$"}}], "content": [{"type": "text", "text": "$"}],
         "candidates": [{"content": {"parts": [{"text": "$"}]}}],
         "output": {"message": {"content": [{"text": "$"}]}}}
        """;
    provider.enqueue(Reply.status(200).body(inEveryFormat.replace("$", "four".repeat(20))));

    ask(Ask.plain());

    assertThat(releases(1).getLast().usage()).contains(TokenUsage.of(0, 20));
    assertThat(releases(1).getLast().complete()).isFalse();
  }

  /** Returns routes to the bulkhead that note the feedback on its calls. */
  private HttpBulkhead noting() {
    return HttpBulkhead.of((LlmBulkhead) noting(bulkhead));
  }

  private Object noting(Object passed) {
    return switch (passed) {
      case LlmBulkhead _ -> proxy(LlmBulkhead.class, passed);
      case Permit _ -> proxy(Permit.class, passed);
      case Call _ -> proxy(Call.class, passed);
      case BulkheadCallback<?, ?> _ -> proxy(BulkheadCallback.class, passed);
      case CompletableFuture<?> admission -> admission.thenApply(this::noting);
      case Feedback feedback when told.add(feedback) -> feedback;
      case null, default -> passed;
    };
  }

  private Object proxy(Class<?> type, Object target) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (_, method, given) -> {
          Object[] arguments = given == null ? null : Stream.of(given).map(this::noting).toArray();
          try {
            return noting(method.invoke(target, arguments));
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }
}
