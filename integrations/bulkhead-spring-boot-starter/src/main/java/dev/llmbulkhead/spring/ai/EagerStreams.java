package dev.llmbulkhead.spring.ai;

import com.anthropic.client.AnthropicClientAsync;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.http.Headers;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpResponse;
import java.io.InputStream;
import java.util.concurrent.CompletableFuture;

/**
 * Reads Anthropic's streams as they arrive. Spring AI reads each on a thread of Reactor's bounded
 * pool, and one that has to wait for a thread would keep its slot and use up its timeout meanwhile.
 */
record EagerStreams(HttpClient next) implements HttpClient {
  /** Returns a copy of an {@link AnthropicClientAsync} that does so. */
  static Object addTo(Object client) {
    return ((AnthropicClientAsync) client)
        .withOptions(options -> options.addInterceptor(EagerStreams::new));
  }

  @Override
  public HttpResponse execute(HttpRequest request, RequestOptions options) {
    return next.execute(request, options);
  }

  @Override
  public CompletableFuture<HttpResponse> executeAsync(HttpRequest request, RequestOptions options) {
    return next.executeAsync(request, options)
        .thenApply(
            reply ->
                isStream(reply)
                    ? new Reply(
                        reply.statusCode(),
                        reply.headers(),
                        EagerBody.of(reply.body(), reply::close))
                    : reply);
  }

  @Override
  public void close() {
    next.close();
  }

  private static boolean isStream(HttpResponse reply) {
    return reply.headers().values("content-type").stream()
        .anyMatch(type -> type.startsWith("text/event-stream"));
  }

  private record Reply(int statusCode, Headers headers, EagerBody eager) implements HttpResponse {
    @Override
    public InputStream body() {
      return eager;
    }

    @Override
    public void close() {
      eager.close();
    }
  }
}
