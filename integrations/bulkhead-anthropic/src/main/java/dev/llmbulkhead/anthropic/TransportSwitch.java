package dev.llmbulkhead.anthropic;

import com.anthropic.backends.AnthropicBackend;
import com.anthropic.backends.Backend;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpResponse;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Sends requests for other targets through a transport that does not add the client's own key. It
 * stands beneath the SDK's logging and tracing, so a header tells it which those are.
 */
record TransportSwitch(HttpClient own, HttpClient foreign) implements HttpClient {
  private static final String MARK = "llm-bulkhead-foreign";

  static HttpRequest.Builder markedForeign(HttpRequest.Builder request) {
    return request.putHeader(MARK, "true");
  }

  /** Returns a part of a transport as it is, but a backend as one that authorizes nothing. */
  static Object withoutCredentials(Object part) {
    if (!(part instanceof Backend)) {
      return part;
    }
    if (!(part instanceof AnthropicBackend)) {
      throw new IllegalArgumentException(
          "A client with a "
              + part.getClass().getSimpleName()
              + " cannot have targets, since that addresses and signs each request itself");
    }
    return Proxy.newProxyInstance(
        Backend.class.getClassLoader(),
        new Class<?>[] {Backend.class},
        (proxy, method, arguments) -> {
          try {
            return method.getName().equals("authorizeRequest")
                ? arguments[0]
                : method.invoke(part, arguments);
          } catch (InvocationTargetException e) {
            throw Objects.requireNonNullElse(e.getCause(), e);
          }
        });
  }

  @Override
  public HttpResponse execute(HttpRequest request, RequestOptions options) {
    return isForeign(request)
        ? foreign.execute(unmarked(request), options)
        : own.execute(request, options);
  }

  @Override
  public CompletableFuture<HttpResponse> executeAsync(HttpRequest request, RequestOptions options) {
    return isForeign(request)
        ? foreign.executeAsync(unmarked(request), options)
        : own.executeAsync(request, options);
  }

  /** The SDK closes a transport when it collects a copy of a service, while the client lives. */
  @Override
  public void close() {}

  private static boolean isForeign(HttpRequest request) {
    return request.headers().names().contains(MARK);
  }

  private static HttpRequest unmarked(HttpRequest request) {
    return request.toBuilder().removeHeaders(MARK).build();
  }
}
