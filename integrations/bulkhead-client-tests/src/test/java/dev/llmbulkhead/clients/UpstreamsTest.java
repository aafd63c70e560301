package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.simulator.Reply;
import java.net.CookieManager;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which requests are a model's, and which of those count against one quota. */
class UpstreamsTest extends Scenario {
  private static final String CHAT = "/v1/chat/completions";

  UpstreamsTest() {
    super(Clients.JDK);
  }

  @ParameterizedTest
  @EnumSource(names = {"OPENAI", "ANTHROPIC"})
  void twoSdkClientsWithOneKeyHearEachOthersFeedback(Clients sdk) throws Exception {
    use(slots(1));
    provider.enqueue(Reply.status(429).header("retry-after", "50"));
    var second = new Answer();

    for (Answer answer : new Answer[] {new Answer(), second}) {
      Client fresh = sdk.open(HttpBulkhead.of(bulkhead), provider.uri(), "key", 0);
      fresh.ask(Ask.plain(), answer);
      fresh.close();
    }

    assertThat(refusal(second)).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void clientsWithNoKeyAreOneUpstreamUnlessTheyCanAddACredential() throws Exception {
    use(slots(1));

    send(HttpClient.newHttpClient(), post(CHAT));
    send(HttpClient.newHttpClient(), post(CHAT));
    assertThat(areMixed()).isFalse();

    send(HttpClient.newBuilder().cookieHandler(new CookieManager()).build(), post(CHAT));
    assertThat(areMixed()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"X-Portkey-Virtual-Key", "cf-aig-authorization", "x-litellm-api-key"})
  void aGatewaysOwnCredentialTellsUpstreamsApart(String header) throws Exception {
    use(slots(1));
    HttpClient jdk = HttpClient.newHttpClient();

    send(jdk, post(CHAT).header("Authorization", "Bearer same").header(header, "one"));
    send(jdk, post(CHAT).header("Authorization", "Bearer same").header(header, "another"));

    assertThat(areMixed()).isTrue();
  }

  @Test
  void aPauseOutlastsOpaqueTokensThatChangeOnEveryCall() throws Exception {
    use(slots(1));
    HttpClient jdk = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
    for (int i = 0; i < 3; i++) {
      statusWithNewToken(jdk);
    }
    provider.enqueue(Reply.status(429).header("retry-after", "50"));
    statusWithNewToken(jdk);

    assertThatThrownBy(() -> statusWithNewToken(jdk)).isInstanceOf(BulkheadRejectedException.class);
  }

  @Test
  void failingOverFromKeyToKeyMeetsNoPause() throws Exception {
    use(slots(1));
    HttpClient jdk = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
    provider.replyWith(_ -> Reply.status(429).header("retry-after", "50"));

    for (int i = 0; i < 10; i++) {
      assertThat(statusWithNewToken(jdk)).isEqualTo(429);
    }
  }

  private int statusWithNewToken(HttpClient jdk) throws Exception {
    HttpRequest request = post(CHAT).header("Authorization", "Bearer " + UUID.randomUUID()).build();
    return jdk.send(request, BodyHandlers.discarding()).statusCode();
  }

  @Test
  void anthropicsHeaderMarksItsMessagesUnderAnyPrefix() throws Exception {
    use(slots(1));
    HttpClient jdk = HttpClient.newHttpClient();

    send(jdk, post("/channels/7/messages"));
    assertThat(bulkhead.stats().counters().admitted()).isZero();

    send(jdk, post("/claude/messages").header("Anthropic-Version", "2023-06-01"));
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  private boolean areMixed() {
    return bulkhead.stats().quota().filter(quota -> quota.mixedUpstreams()).isPresent();
  }

  private void send(HttpClient bare, HttpRequest.Builder request) throws Exception {
    // Until some feedback has come, there is no quota to show.
    provider.enqueue(Reply.normal().header("x-ratelimit-limit-requests", "1000"));
    BulkheadHttpClient.protect(bare, bulkhead).send(request.build(), BodyHandlers.discarding());
  }

  private HttpRequest.Builder post(String path) {
    return HttpRequest.newBuilder(provider.uri().resolve(path))
        .POST(BodyPublishers.ofString(ChatJson.request(Ask.plain())));
  }
}
