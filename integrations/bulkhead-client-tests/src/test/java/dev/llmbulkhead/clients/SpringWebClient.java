package dev.llmbulkhead.clients;

import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.Disposable;
import reactor.netty.http.client.HttpClient;
import reactor.util.retry.Retry;

/** It retries as applications do, from one of Reactor's timers. */
final class SpringWebClient extends Client {
  private final WebClient client;
  private final int retries;

  SpringWebClient(Setup setup) {
    super(setup);
    WebClient bare =
        WebClient.builder()
            .clientConnector(new ReactorClientHttpConnector(HttpClient.newConnection()))
            .baseUrl(setup.provider() + "/v1")
            .defaultHeader("Authorization", "Bearer " + setup.key())
            .build();
    client = BulkheadWebClient.protect(bare, setup.bulkhead());
    retries = setup.retries();
  }

  @Override
  void call(Ask ask, Answer answer) {
    var reply =
        client
            .post()
            .uri("/chat/completions")
            .headers(headers -> ask.headers().forEach(headers::add))
            .bodyValue(ChatJson.request(ask))
            .retrieve();
    Disposable call =
        ask.streamed()
            ? reply
                .bodyToFlux(String.class)
                .takeWhile(data -> ChatJson.line("data: " + data, answer))
                .subscribe(_ -> {}, answer::end)
            : reply
                .bodyToMono(String.class)
                .retryWhen(
                    Retry.fixedDelay(retries, Duration.ofMillis(1))
                        .filter(failure -> Refusals.find(failure).isEmpty())
                        .onRetryExhaustedThrow((_, last) -> last.failure()))
                .subscribe(body -> answer.whole(ChatJson.text(body), null), answer::end);
    answer.cancelWith(
        () -> {
          call.dispose();
          answer.end(new CancellationException());
        });
  }

  @Override
  void listModels(Ask ask) {
    client
        .get()
        .uri("/models")
        .headers(headers -> ask.headers().forEach(headers::add))
        .retrieve()
        .toBodilessEntity()
        .block();
  }

  @Override
  void close() {}
}
