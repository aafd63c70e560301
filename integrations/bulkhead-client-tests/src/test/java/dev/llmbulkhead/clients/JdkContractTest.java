package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.simulator.Reply;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A protected client keeps the promises of {@link HttpClient}. */
class JdkContractTest extends Scenario {
  private static final String JSON = ChatJson.request(Ask.plain());
  private static final BodyPublisher BODY = BodyPublishers.ofString(JSON);

  JdkContractTest() {
    super(Clients.JDK);
  }

  @Test
  void anOrderlyShutdownLetsWaitingCallsRunAndTakesNoMore() throws Exception {
    use(slots(1).maxQueue(5));
    HttpClient jdk = jdk();
    CompletableFuture<HttpResponse<String>> waiting;
    try (Permit _ = takeSlot()) {
      waiting = jdk.sendAsync(post(BODY).build(), BodyHandlers.ofString());

      jdk.shutdown();

      assertThatIOException()
          .isThrownBy(() -> jdk.send(post(BODY).build(), BodyHandlers.ofString()));
      assertThat(jdk.sendAsync(post(BODY).build(), BodyHandlers.ofString()))
          .isCompletedExceptionally();
    }
    jdk.close();

    assertThat(waiting.getNow(null).body()).contains(TEXT);
    assertThat(jdk.isTerminated()).isTrue();
  }

  @Test
  void aClientCanBeClosedByTheStageThatTakesItsLastReply() throws Exception {
    use(slots(1));
    HttpClient jdk = jdk();
    provider.holdAll();
    var closed = jdk.sendAsync(post(BODY).build(), BodyHandlers.ofString()).thenRun(jdk::close);

    provider.awaitCall(1);
    provider.releaseAll();

    await("the close", closed::isDone);
    assertThat(jdk.isTerminated()).isTrue();
  }

  @Test
  void anImmediateShutdownWithdrawsWaitingCalls() {
    use(slots(1).maxQueue(5));
    HttpClient jdk = jdk();
    try (Permit _ = takeSlot()) {
      var waiting = jdk.sendAsync(post(BODY).build(), BodyHandlers.ofString());

      jdk.shutdownNow();

      assertThatThrownBy(waiting::join).hasCauseInstanceOf(IOException.class);
      awaitPending(0);
    }
  }

  @Test
  void aSlowBodyOfKnownLengthDoesNotBlockAnAsynchronousCaller() throws Exception {
    use(slots(1));
    var source = new CompletableFuture<InputStream>();
    BodyPublisher slow =
        BodyPublishers.fromPublisher(BodyPublishers.ofInputStream(source::join), JSON.length());

    var reply = jdk().sendAsync(post(slow).build(), BodyHandlers.ofString());
    source.complete(new ByteArrayInputStream(JSON.getBytes(UTF_8)));

    assertThat(reply.get().body()).contains(TEXT);
  }

  @Test
  void aBodyThatStallsEndsWithTheRequestsTimeout() {
    use(slots(1));
    HttpClient jdk = jdk();
    HttpRequest request =
        post(BodyPublishers.fromPublisher(_ -> {})).timeout(Duration.ofMillis(1)).build();

    assertThatThrownBy(() -> jdk.send(request, BodyHandlers.ofString()))
        .isInstanceOf(HttpTimeoutException.class);
    assertThatThrownBy(jdk.sendAsync(request, BodyHandlers.ofString())::join)
        .hasCauseInstanceOf(HttpTimeoutException.class);
  }

  @Test
  void aBodyShorterThanItSaysIsNotSentAsWhole() {
    use(slots(1));
    HttpRequest request = post(BodyPublishers.fromPublisher(BODY, JSON.length() + 1)).build();

    assertThatIOException().isThrownBy(() -> jdk().send(request, BodyHandlers.ofString()));
  }

  @Test
  void aHandlerThatThrowsHoldsNothing() {
    use(slots(1));
    HttpClient jdk = jdk();
    List<BodyHandler<String>> handlers =
        List.of(
            _ -> BodySubscribers.replacing(fail()),
            _ -> BodySubscribers.mapping(BodySubscribers.ofInputStream(), _ -> fail()),
            BodyHandlers.limiting(BodyHandlers.ofString(), 1));

    for (BodyHandler<String> handler : handlers) {
      provider.enqueue(Reply.normal().heldAfterChunks(2));
      HttpRequest request = post(BodyPublishers.ofString(ChatJson.request(Ask.stream()))).build();
      assertThatThrownBy(() -> jdk.send(request, handler)).isInstanceOf(Exception.class);
      awaitIdle();
    }
  }

  @Test
  void aRedirectIsOneCallAndShowsInTheReply() throws Exception {
    use(slots(1).deduplicate());
    provider.enqueue(Reply.status(307).header("location", "/v1/chat/completions?moved"));
    HttpClient following =
        HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NORMAL).build();

    var reply =
        BulkheadHttpClient.protect(following, bulkhead)
            .send(post(BODY).header(ReservedHeaders.TENANT, "a").build(), BodyHandlers.ofString());

    assertThat(reply.previousResponse().map(HttpResponse::statusCode)).contains(307);
    assertThat(provider.awaitCall(2).body()).isEqualTo(JSON);
    assertThat(releases(1)).singleElement().matches(release -> release.complete());
  }

  private static String fail() {
    throw new IllegalStateException("The handler is broken");
  }

  private HttpClient jdk() {
    return BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
  }

  private HttpRequest.Builder post(BodyPublisher body) {
    return HttpRequest.newBuilder(provider.uri().resolve("/v1/chat/completions")).POST(body);
  }
}
