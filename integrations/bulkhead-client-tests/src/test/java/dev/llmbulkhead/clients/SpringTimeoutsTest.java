package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import io.netty.handler.timeout.ReadTimeoutException;
import io.netty.handler.timeout.ReadTimeoutHandler;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.client.reactive.ClientHttpRequest;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientRequest;

/** Under Spring too, identical calls share a reply but each keeps its own HTTP timeout. */
class SpringTimeoutsTest extends Scenario {
  private static final String JSON = ChatJson.request(Ask.plain());
  private static final Duration LONG = Duration.ofSeconds(60);
  private static final Duration SHORT = Duration.ofMillis(100);

  SpringTimeoutsTest() {
    super(Clients.JDK);
  }

  @Test
  void aRestClientsFollowersKeepTheirFactorysTimeout() throws Exception {
    use(slots(1).deduplicate());
    RestClient patient = rest(jdk(LONG));
    RestClient hasty = patient.mutate().requestFactory(jdk(SHORT)).build();

    assertFollowersTimeOut(() -> post(patient), () -> post(hasty), HttpTimeoutException.class);
  }

  @Test
  void aWebClientsFollowersKeepTheirRequestsTimeout() throws Exception {
    use(slots(1).deduplicate());
    WebClient web = web(HttpClient.newConnection());

    assertFollowersTimeOut(
        () -> post(web, null),
        () -> post(web, it -> it.<HttpClientRequest>getNativeRequest().responseTimeout(SHORT)),
        ReadTimeoutException.class);
  }

  private void assertFollowersTimeOut(
      Callable<String> leading, Callable<String> following, Class<? extends Exception> failure)
      throws Exception {
    provider.holdAll();
    Future<String> leader = start(leading);
    provider.awaitCall(1);

    for (Future<String> follower : startTen(following)) {
      assertThatThrownBy(() -> follower.get(20, TimeUnit.SECONDS)).hasRootCauseInstanceOf(failure);
    }

    provider.releaseAll();
    assertThat(leader.get()).contains(TEXT);
    assertThat(provider.calls()).hasSize(1);
  }

  @ParameterizedTest(name = "readable: {0}")
  @ValueSource(booleans = {true, false})
  void callsWithOneTimeoutTimeOutTogether(boolean readable) {
    use(slots(1).maxQueue(10).deduplicate());
    RestClient rest = rest(jdk(Duration.ofMillis(500)));
    WebClient web =
        web(
            HttpClient.newConnection()
                .doOnConnected(
                    it -> it.addHandlerLast(new ReadTimeoutHandler(500, TimeUnit.MILLISECONDS))));
    provider.holdAll();
    List<Future<String>> calls;

    try (Permit _ = takeSlot()) {
      calls = startTen(() -> readable ? post(rest) : post(web, null));
      await("the followers", () -> bulkhead.stats().dedup().followers() == 9);
    }

    for (Future<String> call : calls) {
      assertThatThrownBy(call::get).hasStackTraceContaining("TimeoutException");
    }
    assertThat(bulkhead.stats().counters().admitted()).as("the slot and one leader").isEqualTo(2);
  }

  @Test
  void aFollowerWithTimeLeftStartsAgainWhenSpringClosesItsLeadersBody() throws Exception {
    use(slots(1).maxQueue(2).deduplicate());
    RestClient patient = rest(jdk(LONG));
    RestClient hasty = patient.mutate().requestFactory(jdk(Duration.ofMillis(500))).build();
    post(patient);
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    Future<String> leader;
    Future<String> follower;

    try (Permit _ = takeSlot()) {
      leader = start(() -> post(hasty));
      awaitPending(1);
      follower = start(() -> post(patient));
      await("a follower", () -> bulkhead.stats().dedup().followers() == 1);
    }

    assertThatThrownBy(leader::get).hasCauseInstanceOf(RestClientException.class);
    assertThat(follower.get()).contains(TEXT);
  }

  @Test
  void settingsThatCannotBeReadKeepCallsApart() throws Exception {
    use(slots(4).deduplicate());
    WebClient web = web(HttpClient.newConnection());
    RestClient rest = rest(jdk(LONG));
    var opaque = new SimpleClientHttpRequestFactory();
    provider.holdAll();

    List<Future<String>> calls =
        List.of(
            start(() -> post(web, it -> it.getHeaders().setBearerAuth("one"))),
            start(() -> post(web, it -> it.getHeaders().setBearerAuth("another"))),
            start(() -> post(rest)),
            start(() -> post(rest.mutate().requestFactory(opaque).build())));

    await("four calls", () -> provider.calls().size() == 4);
    provider.releaseAll();
    for (Future<String> call : calls) {
      assertThat(call.get()).contains(TEXT);
    }
  }

  private static ClientHttpRequestFactory jdk(Duration timeout) {
    var factory = new JdkClientHttpRequestFactory();
    factory.setReadTimeout(timeout);
    return factory;
  }

  private RestClient rest(ClientHttpRequestFactory factory) {
    return BulkheadRestClient.protect(
        RestClient.builder().requestFactory(factory).build(), bulkhead);
  }

  private WebClient web(HttpClient netty) {
    return BulkheadWebClient.protect(
            WebClient.builder(), new ReactorClientHttpConnector(netty), HttpBulkhead.of(bulkhead))
        .build();
  }

  private String post(RestClient rest) {
    return rest.post().uri(url()).body(JSON).retrieve().body(String.class);
  }

  private String post(WebClient web, Consumer<ClientHttpRequest> settings) {
    var request = web.post().uri(url()).bodyValue(JSON);
    return (settings == null ? request : request.httpRequest(settings))
        .retrieve()
        .bodyToMono(String.class)
        .block();
  }

  private String url() {
    return provider.openAiBaseUrl() + "/chat/completions";
  }

  private static List<Future<String>> startTen(Callable<String> call) {
    return Stream.generate(() -> start(call)).limit(10).toList();
  }

  private static Future<String> start(Callable<String> call) {
    var task = new FutureTask<>(call);
    Thread.startVirtualThread(task);
    return task;
  }
}
