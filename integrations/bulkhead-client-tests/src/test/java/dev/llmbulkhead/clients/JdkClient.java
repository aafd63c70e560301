package dev.llmbulkhead.clients;

import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

final class JdkClient extends Client {
  private final Setup setup;
  private final HttpClient client;

  JdkClient(Setup setup) {
    super(setup);
    this.setup = setup;
    this.client = BulkheadHttpClient.protect(HttpClient.newHttpClient(), setup.bulkhead());
  }

  @Override
  void call(Ask ask, Answer answer) throws Exception {
    HttpRequest request =
        request("chat/completions", ask)
            .POST(BodyPublishers.ofString(ChatJson.request(ask)))
            .build();
    if (async) {
      callAsync(request, ask, answer);
      return;
    }
    answer.cancelWith(Thread.currentThread()::interrupt);
    if (!ask.streamed()) {
      HttpResponse<String> reply = client.send(request, BodyHandlers.ofString());
      ChatJson.requireOk(reply.statusCode());
      answer.whole(ChatJson.text(reply.body()), null);
      return;
    }
    var reply = client.send(request, BodyHandlers.ofLines());
    try (var lines = reply.body()) {
      ChatJson.requireOk(reply.statusCode());
      var _ = lines.allMatch(line -> ChatJson.line(line, answer));
    }
  }

  private void callAsync(HttpRequest request, Ask ask, Answer answer) {
    CompletableFuture<? extends HttpResponse<?>> reply =
        ask.streamed()
            ? client.sendAsync(request, BodyHandlers.fromLineSubscriber(new Lines(answer)))
            : client.sendAsync(request, BodyHandlers.ofString());
    // The JDK's client lets a derived future cancel the call.
    CompletableFuture<?> derived = reply.thenApply(response -> response);
    answer.cancelWith(() -> derived.cancel(true));
    var _ =
        reply.whenComplete(
            (response, failure) -> {
              if (failure != null) {
                answer.end(failure);
              } else if (response.statusCode() != 200) {
                answer.end(new IOException("HTTP " + response.statusCode()));
              } else if (response.body() instanceof String body) {
                answer.whole(ChatJson.text(body), null);
              }
            });
  }

  @Override
  void listModels(Ask ask) throws Exception {
    HttpRequest request = request("models", ask).build();
    var reply =
        async
            ? client.sendAsync(request, BodyHandlers.discarding()).get()
            : client.send(request, BodyHandlers.discarding());
    ChatJson.requireOk(reply.statusCode());
  }

  private HttpRequest.Builder request(String path, Ask ask) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(setup.provider().resolve("/v1/" + path))
            .header("Authorization", "Bearer " + setup.key());
    ask.headers().forEach(request::header);
    return request;
  }

  @Override
  boolean retries() {
    return false;
  }

  @Override
  void close() {
    client.shutdownNow();
  }

  private static final class Lines implements Flow.Subscriber<String> {
    private final Answer answer;
    private Flow.Subscription subscription;

    Lines(Answer answer) {
      this.answer = answer;
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      this.subscription = subscription;
      subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(String line) {
      if (!ChatJson.line(line, answer)) {
        subscription.cancel();
      }
    }

    @Override
    public void onError(Throwable failure) {
      answer.end(failure);
    }

    @Override
    public void onComplete() {}
  }
}
