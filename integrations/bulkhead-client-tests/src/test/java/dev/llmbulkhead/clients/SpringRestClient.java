package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.springweb.BulkheadRestClient;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.http.HttpClient;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

final class SpringRestClient extends Client {
  private final HttpClient jdk = HttpClient.newHttpClient();
  private final RestClient client;

  private SpringRestClient(Setup setup, boolean byFactory) {
    super(setup);
    var factory = new JdkClientHttpRequestFactory(jdk);
    RestClient.Builder builder =
        RestClient.builder()
            .baseUrl(setup.provider() + "/v1")
            .defaultHeader("Authorization", "Bearer " + setup.key());
    client =
        byFactory
            ? BulkheadRestClient.protect(builder.requestFactory(factory).build(), setup.bulkhead())
            : builder
                .requestFactory(factory)
                .requestInterceptor(BulkheadRestClient.interceptor(setup.bulkhead()))
                .build();
  }

  static Client intercepted(Setup setup) {
    return new SpringRestClient(setup, false);
  }

  static Client byFactory(Setup setup) {
    return new SpringRestClient(setup, true);
  }

  @Override
  void call(Ask ask, Answer answer) {
    answer.cancelWith(Thread.currentThread()::interrupt);
    var request =
        client
            .post()
            .uri("/chat/completions")
            .headers(headers -> ask.headers().forEach(headers::add))
            .body(ChatJson.request(ask));
    if (!ask.streamed()) {
      answer.whole(ChatJson.text(request.retrieve().body(String.class)), null);
      return;
    }
    request.exchange(
        (_, reply) -> {
          ChatJson.requireOk(reply.getStatusCode().value());
          var lines = new BufferedReader(new InputStreamReader(reply.getBody(), UTF_8)).lines();
          return lines.allMatch(line -> ChatJson.line(line, answer));
        });
  }

  @Override
  void listModels(Ask ask) {
    client
        .get()
        .uri("/models")
        .headers(headers -> ask.headers().forEach(headers::add))
        .retrieve()
        .toBodilessEntity();
  }

  @Override
  boolean retries() {
    return false;
  }

  @Override
  void close() {
    jdk.shutdownNow();
  }
}
