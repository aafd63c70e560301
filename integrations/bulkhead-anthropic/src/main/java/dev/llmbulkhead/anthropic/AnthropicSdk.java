package dev.llmbulkhead.anthropic;

import com.anthropic.core.ClientOptions;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.http.AsyncStreamResponse;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpResponse;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.SdkProxy;
import dev.llmbulkhead.http.adapter.SdkProxy.Origin;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Attaches as the SDK's last interceptor, which runs once for each attempt. */
final class AnthropicSdk implements SdkProxy.Sdk<ClientOptions.Builder> {
  @Override
  public void attach(ClientOptions.Builder options, Origin origin) {
    Caller caller = origin.caller();
    if (caller != null) {
      options.streamHandlerExecutor(caller.executor(options.build().streamHandlerExecutor()));
    }
    options.addInterceptor(next -> new GatedClient(next, origin));
  }

  @Override
  public Class<?> asyncStreamType() {
    return AsyncStreamResponse.class;
  }

  @Override
  public CompletionStage<?> endOf(Object asyncStream) {
    return ((AsyncStreamResponse<?>) asyncStream).onCompleteFuture();
  }

  private record GatedClient(HttpClient next, Origin origin) implements HttpClient {
    @Override
    public HttpResponse execute(HttpRequest request, RequestOptions options) {
      return origin.gate().send(new AnthropicTransport(next, request, options));
    }

    @Override
    public CompletableFuture<HttpResponse> executeAsync(
        HttpRequest request, RequestOptions options) {
      return origin.sendAsync(new AnthropicTransport(next, request, options));
    }

    @Override
    public void close() {
      next.close();
    }
  }
}
