package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent.Admitted;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import io.netty.handler.timeout.ReadTimeoutException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.ExchangeFunctions;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientRequest;
import reactor.util.context.Context;

/** What only Spring's clients can show, and the manual's recipe for them. */
class SpringWebTest extends Scenario {
  private final String json = ChatJson.request(Ask.plain());
  private final String baseUrl = provider.openAiBaseUrl();

  SpringWebTest() {
    super(Clients.JDK);
  }

  @Test
  void theManualsRecipe() {
    use(slots(1));

    RestClient rest = BulkheadRestClient.protect(RestClient.create(baseUrl), bulkhead);
    WebClient web = BulkheadWebClient.protect(WebClient.create(baseUrl), bulkhead);

    assertThat(rest.post().uri("/chat/completions").body(json).retrieve().body(String.class))
        .contains(TEXT);
    assertThat(chat(web).block()).contains(TEXT);
    assertThat(releases(2)).allMatch(release -> release.complete());
  }

  @Test
  void theReactorContextNamesTheCallerAndABlockFillsItIn() {
    use(slots(1));
    WebClient web =
        BulkheadWebClient.protect(
                WebClient.builder().baseUrl(baseUrl),
                new JdkClientHttpConnector(),
                HttpBulkhead.of(bulkhead))
            .build();
    Context context = Context.of(Caller.class, Caller.ofTenant("context"));

    Caller.ofTenant("block").run(() -> chat(web).contextWrite(context).block());
    Caller.ofTenant("built").call(() -> chat(web)).block();

    assertThat(events(Admitted.class))
        .extracting(event -> event.call().tenant().orElseThrow())
        .containsExactly("context", "built");
  }

  @Test
  void aRefusalIsNoFailureToConnect() {
    use(slots(0));
    WebClient web = BulkheadWebClient.protect(WebClient.create(baseUrl), bulkhead);

    assertThatThrownBy(chat(web)::block).isInstanceOf(BulkheadRejectedException.class);
  }

  @Test
  void settingsOfTheNativeRequestStillApply() {
    use(slots(1));
    provider.holdAll();
    Mono<String> reply =
        BulkheadWebClient.protect(WebClient.create(baseUrl), bulkhead)
            .post()
            .uri("/chat/completions")
            .httpRequest(
                request ->
                    request
                        .<HttpClientRequest>getNativeRequest()
                        .responseTimeout(Duration.ofMillis(1)))
            .bodyValue(json)
            .retrieve()
            .bodyToMono(String.class);

    assertThatThrownBy(reply::block).hasRootCauseInstanceOf(ReadTimeoutException.class);
  }

  @Test
  void clientsThatAreProtectedTwiceAreAdmittedOnce() {
    use(slots(1));
    WebClient web = BulkheadWebClient.protect(WebClient.create(baseUrl), bulkhead);
    RestClient rest = BulkheadRestClient.protect(RestClient.create(baseUrl), bulkhead);

    chat(BulkheadWebClient.protect(web, bulkhead)).block();
    BulkheadRestClient.protect(rest, bulkhead)
        .post()
        .uri("/chat/completions")
        .body(json)
        .retrieve()
        .body(String.class);

    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(2);
  }

  @Test
  void aWebClientThatWouldStayUnprotectedIsRefused() {
    use(slots(1));
    var own = ExchangeFunctions.create(new JdkClientHttpConnector());
    WebClient web = WebClient.builder().exchangeFunction(own).build();

    assertThatIllegalArgumentException().isThrownBy(() -> BulkheadWebClient.protect(web, bulkhead));
  }

  @Test
  void leavingAStreamOfApachesClientHangsUpInsteadOfReadingOn() throws Exception {
    use(slots(1));
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    RestClient bare =
        RestClient.builder().requestFactory(new HttpComponentsClientHttpRequestFactory()).build();

    BulkheadRestClient.protect(bare, bulkhead)
        .post()
        .uri(baseUrl + "/chat/completions")
        .body(ChatJson.request(Ask.stream()))
        .exchange((_, reply) -> reply.getBody().read());

    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
  }

  @Test
  void anErrorWithoutABodyKeepsItsStatusOverHttpUrlConnection() {
    use(slots(1));
    provider.enqueue(Reply.status(429).body(""));
    RestClient bare =
        RestClient.builder().requestFactory(new SimpleClientHttpRequestFactory()).build();
    var request = BulkheadRestClient.protect(bare, bulkhead).post().uri(baseUrl + "/completions");

    assertThatThrownBy(() -> request.body(json).retrieve().body(String.class))
        .isInstanceOf(HttpClientErrorException.TooManyRequests.class);
  }

  private Mono<String> chat(WebClient web) {
    return web.post().uri("/chat/completions").bodyValue(json).retrieve().bodyToMono(String.class);
  }

  @Test
  void aCopyOfARestClientStaysProtectedWithAnotherFactory() {
    use(slots(0));
    RestClient copy =
        BulkheadRestClient.protect(RestClient.create(baseUrl), bulkhead)
            .mutate()
            .requestFactory(new SimpleClientHttpRequestFactory())
            .build();

    assertThatThrownBy(
            () -> copy.post().uri("/completions").body(json).retrieve().body(String.class))
        .isInstanceOf(BulkheadRejectedException.class);
  }
}
