package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.ProviderReply;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.simulator.Reply;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A 429 holds back the calls that would meet it too, and no others. */
@ParameterizedClass
@EnumSource(Clients.class)
class FeedbackTest extends Scenario {
  private static final Reply WAIT_A_MINUTE = Reply.status(429).header("retry-after", "60");
  private static final Ask LARGE = Ask.plain().of("gpt-4o");
  private static final Ask MINI = Ask.plain().of("gpt-4o-mini");

  FeedbackTest(Clients kind) {
    super(kind);
  }

  @Test
  void theRetryAfterOne429WithoutAWaitSucceeds() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 1);
    provider.enqueue(Reply.status(429));

    if (!client.retries()) {
      failsAtTheProvider(Ask.plain());
    }

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
    assertThat(provider.calls()).hasSize(2);
  }

  @Test
  void aPauseOutlastsARefreshedTokenAnotherModelAndABrokenBody() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead), client.freshToken(), 0);
    provider.enqueue(WAIT_A_MINUTE);
    failsAtTheProvider(LARGE);

    assertThat(ask(MINI).get()).isEqualTo(TEXT);
    awaitIdle();
    sendBrokenBody();
    client = open(HttpBulkhead.of(bulkhead), client.freshToken(), 0);

    assertPaused(LARGE);
  }

  @Test
  void twoModelsInOneBulkheadAreEachProtected() throws Exception {
    use(slots(1));
    provider.enqueue(WAIT_A_MINUTE, WAIT_A_MINUTE);

    failsAtTheProvider(LARGE);
    failsAtTheProvider(MINI);

    assertPaused(LARGE);
    assertPaused(MINI);
  }

  @Test
  void feedbackCanBeSwitchedOff() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead).withoutFeedback(), "key", 0);
    provider.enqueue(WAIT_A_MINUTE);

    failsAtTheProvider(Ask.plain());

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);
    assertThat(releases(2).getLast().complete()).isTrue();
  }

  @Test
  void aReplyCanBeReclassified() throws Exception {
    use(slots(1));
    List<ProviderReply> seen = new CopyOnWriteArrayList<>();
    HttpBulkhead routes =
        HttpBulkhead.of(bulkhead)
            .withFeedback(
                reply ->
                    reply.status() == 403 && reply.errorBody().contains("slow down")
                        ? List.of(Feedback.throttled(Duration.ofMinutes(1)))
                        : reply.feedback());
    var classifier = routes.feedbackClassifier().orElseThrow();
    client =
        open(
            routes.withFeedback(reply -> seen.add(reply) ? classifier.apply(reply) : null), "k", 0);
    provider.enqueue(Reply.status(403).header("x-why", "load").body("{\"message\":\"slow down\"}"));

    failsAtTheProvider(Ask.plain());

    assertThat(seen).hasSize(1);
    assertThat(seen.getFirst().headers().get("X-Why")).containsExactly("load");
    assertThat(seen.getFirst().toString()).doesNotContain("slow down");
    assertPaused(Ask.plain());
  }

  @Test
  void aClassifierThatThrowsChangesNothing() throws Exception {
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead).withFeedback(_ -> null), "key", 0);
    provider.enqueue(WAIT_A_MINUTE);

    failsAtTheProvider(Ask.plain());

    assertPaused(Ask.plain());
  }

  private void failsAtTheProvider(Ask ask) throws Exception {
    assertThat(Refusals.find(ask(ask).failure())).isEmpty();
    awaitIdle();
  }

  /** Of ten calls, one may go as a probe. */
  private void assertPaused(Ask ask) throws Exception {
    provider.enqueue(WAIT_A_MINUTE);
    int before = provider.calls().size();
    long refused = bulkhead.stats().counters().rejected(RejectReason.RATE_LIMIT);
    for (int i = 0; i < 10; i++) {
      ask(ask).failure();
      awaitIdle();
    }
    assertThat(provider.calls().size() - before).isLessThanOrEqualTo(1);
    assertThat(bulkhead.stats().counters().rejected(RejectReason.RATE_LIMIT) - refused)
        .isGreaterThanOrEqualTo(9);
  }

  private void sendBrokenBody() throws Exception {
    HttpRequest broken =
        HttpRequest.newBuilder(provider.uri().resolve("/v1/chat/completions"))
            .POST(BodyPublishers.ofString("{\"messages\":["))
            .build();
    try (HttpClient jdk = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead)) {
      assertThat(jdk.send(broken, BodyHandlers.discarding()).statusCode()).isEqualTo(400);
    }
  }
}
