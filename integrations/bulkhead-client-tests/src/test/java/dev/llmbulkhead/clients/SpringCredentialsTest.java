package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.HttpURLConnection;
import java.net.http.HttpClient;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.apache.hc.client5.http.impl.async.HttpAsyncClients;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.core5.http.message.BasicHeader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.http.client.BufferingClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.http.client.InterceptingClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.JettyClientHttpRequestFactory;
import org.springframework.http.client.ReactorClientHttpRequestFactory;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.client.reactive.ClientHttpConnector;
import org.springframework.http.client.reactive.HttpComponentsClientHttpConnector;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientRequest;

/** Spring's clients, on each HTTP library, all set up to follow redirects. */
class SpringCredentialsTest {
  private static final String PATH = "/v1/chat/completions";
  private static final String BODY = ChatJson.request(Ask.plain());

  private final SimulatedProvider west = SimulatedProvider.start();
  private final SimulatedProvider elsewhere = SimulatedProvider.start();
  private final HttpBulkhead routes =
      HttpBulkhead.of(LlmBulkhead.builder(Ask.MODEL, 4).deployment("west", Deployment.of()).build())
          .withTargets(
              Map.of(
                  "west",
                  DeploymentTarget.openAi(west.uri() + "/v1").withHeader("api-key", "westskey")));

  @AfterEach
  void close() {
    west.close();
    elsewhere.close();
  }

  private static HttpClient jdk() {
    return HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NORMAL).build();
  }

  private static reactor.netty.http.client.HttpClient reactor() {
    return reactor.netty.http.client.HttpClient.newConnection()
        .followRedirect(true)
        .headers(headers -> headers.add("x-api-key", "clientskey"))
        .doOnRequest((request, _) -> request.header("x-token", "clientskey"));
  }

  private static ClientHttpRequestFactory apache() {
    return new HttpComponentsClientHttpRequestFactory(
        HttpClients.custom()
            .setDefaultHeaders(List.of(new BasicHeader("x-api-key", "clientskey")))
            .addRequestInterceptorLast(
                (request, _, _) -> request.setHeader("api-key", "clientskey"))
            .build());
  }

  private static ClientHttpRequestFactory jetty() {
    var client = new org.eclipse.jetty.client.HttpClient();
    client
        .getRequestListeners()
        .addQueuedListener(request -> request.headers(it -> it.put("x-api-key", "clientskey")));
    client
        .getRequestListeners()
        .addHeadersListener(request -> request.headers(it -> it.put("api-key", "clientskey")));
    return new JettyClientHttpRequestFactory(client) {
      @Override
      public void destroy() throws Exception {
        client.stop();
      }
    };
  }

  static Stream<ClientHttpRequestFactory> factoriesThatAddKeys() {
    return Stream.of(apache(), jetty(), new ReactorClientHttpRequestFactory(reactor()));
  }

  static Stream<ClientHttpRequestFactory> factories() {
    return Stream.of(
        new JdkClientHttpRequestFactory(jdk()),
        new ReactorClientHttpRequestFactory(reactor()),
        apache(),
        jetty(),
        new SimpleClientHttpRequestFactory() {
          @Override
          protected void prepareConnection(HttpURLConnection connection, String method)
              throws IOException {
            super.prepareConnection(connection, method);
            connection.setInstanceFollowRedirects(true);
            connection.setRequestProperty("x-own", "clientskey");
            connection.setRequestProperty("Authorization", "Bearer clientskey");
          }
        },
        new BufferingClientHttpRequestFactory(new JdkClientHttpRequestFactory(jdk())),
        new InterceptingClientHttpRequestFactory(new JdkClientHttpRequestFactory(jdk()), null));
  }

  static Stream<ClientHttpConnector> connectors() {
    var resources = new ReactorResourceFactory();
    return Stream.of(
        new JdkClientHttpConnector(jdk()),
        new ReactorClientHttpConnector(reactor()),
        new ReactorClientHttpConnector(resources, client -> client.followRedirect(true)),
        new HttpComponentsClientHttpConnector(
            HttpAsyncClients.custom()
                .setDefaultHeaders(List.of(new BasicHeader("x-api-key", "clientskey")))
                .build()));
  }

  @ParameterizedTest
  @MethodSource("factories")
  void aRestClientKeepsEachKeyToItsHost(ClientHttpRequestFactory factory) throws Exception {
    RestClient.Builder bare = RestClient.builder().baseUrl(elsewhere.uri()).requestFactory(factory);
    RestClient direct = BulkheadRestClient.protect(bare.build(), routes);
    RestClient intercepted =
        bare.requestInterceptor(BulkheadRestClient.interceptor(routes))
            .requestInterceptor(
                (request, body, next) -> {
                  request.getHeaders().add("x-api-key", "clientskey");
                  return next.execute(request, body);
                })
            .build();
    try {
      for (RestClient client : List.of(direct, direct.mutate().build(), intercepted)) {
        assertConfined(
            () ->
                client
                    .post()
                    .uri(PATH)
                    .body(BODY)
                    .exchange((_, reply) -> reply.getStatusCode().value()));
      }
    } finally {
      if (factory instanceof DisposableBean bean) {
        bean.destroy();
      }
    }
  }

  @ParameterizedTest
  @MethodSource("connectors")
  void aWebClientKeepsEachKeyToItsHost(ClientHttpConnector connector) {
    WebClient client = webClient(connector);

    assertConfined(
        () ->
            client
                .post()
                .uri(PATH)
                .bodyValue(BODY)
                .httpRequest(
                    request -> {
                      request.getHeaders().add("x-secret", "clientskey");
                      if (connector instanceof ReactorClientHttpConnector) {
                        request.<HttpClientRequest>getNativeRequest().header("x-own", "clientskey");
                      }
                    })
                .exchangeToMono(reply -> Mono.just(reply.statusCode().value()))
                .block());
  }

  @ParameterizedTest
  @MethodSource("factoriesThatAddKeys")
  void theClientsOwnHostStillGetsItsKey(ClientHttpRequestFactory factory) throws Exception {
    RestClient client =
        BulkheadRestClient.protect(
            RestClient.builder().baseUrl(elsewhere.uri()).requestFactory(factory).build(), routes);

    client.post().uri(PATH).body(BODY).retrieve().toBodilessEntity();
    client.get().uri("/v1/models").retrieve().toBodilessEntity();

    assertThat(elsewhere.awaitCall(1).headers()).containsEntry("x-api-key", "clientskey");
    if (factory instanceof DisposableBean bean) {
      bean.destroy();
    }
  }

  @Test
  void otherRequestsStillFollowRedirects() {
    RestClient client =
        BulkheadRestClient.protect(
            RestClient.builder().requestFactory(new JdkClientHttpRequestFactory(jdk())).build(),
            routes);
    west.enqueue(Reply.status(307).header("location", elsewhere.uri() + "/v1/files"));

    client.get().uri(west.uri() + "/v1/files").exchange((_, reply) -> reply.getStatusCode());

    assertThat(elsewhere.calls()).hasSize(1);
  }

  @Test
  void anUnknownTransportFailsAtSetUp() {

    ClientHttpRequestFactory unknown =
        (_, _) ->
            (ClientHttpRequest)
                Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {ClientHttpRequest.class},
                    (_, _, _) -> null);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> webClient((_, _, _) -> Mono.empty()))
        .withMessageContaining("credential");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BulkheadRestClient.requestFactory(unknown, routes))
        .withMessageContaining("credential");
  }

  private WebClient webClient(ClientHttpConnector connector) {
    return BulkheadWebClient.protect(
        WebClient.builder().baseUrl(elsewhere.uri().toString()).clientConnector(connector).build(),
        routes);
  }

  private void assertConfined(IntSupplier call) {
    assertThat(call.getAsInt()).isEqualTo(200);
    for (int redirect : new int[] {302, 307}) {
      west.enqueue(Reply.status(redirect).header("location", elsewhere.uri() + PATH));
      assertThat(call.getAsInt()).isEqualTo(redirect);
    }
    assertThat(elsewhere.calls()).isEmpty();
    assertThat(west.calls())
        .allSatisfy(
            sent ->
                assertThat(sent.headers())
                    .containsEntry("api-key", "westskey")
                    .allSatisfy((_, value) -> assertThat(value).doesNotContain("clientskey")));
  }
}
