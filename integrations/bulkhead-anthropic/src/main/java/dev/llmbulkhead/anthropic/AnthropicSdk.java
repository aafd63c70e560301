package dev.llmbulkhead.anthropic;

import com.anthropic.core.ClientOptions;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.http.AsyncStreamResponse;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpResponse;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.sdk.ForeignTransports;
import dev.llmbulkhead.http.sdk.SdkProxy;
import dev.llmbulkhead.http.sdk.SdkProxy.Origin;
import dev.llmbulkhead.http.sdk.SdkRelease;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Attaches as the SDK's last interceptor, which runs once for each attempt, or around the transport
 * of a release that has no interceptors.
 */
final class AnthropicSdk implements SdkProxy.Sdk<ClientOptions.Builder> {
  private final ForeignTransports<HttpClient> foreign =
      new ForeignTransports<>(HttpClient.class, TransportSwitch::withoutCredentials);

  @Override
  public void attach(ClientOptions.Builder options, Origin origin) {
    Caller caller = origin.caller();
    if (caller != null) {
      options.streamHandlerExecutor(caller.executor(options.build().streamHandlerExecutor()));
    }
    if (origin.admitter().hasTargets()) {
      HttpClient own = release().transportOf(options.build(), HttpClient.class);
      options.httpClient(new TransportSwitch(own, foreign.of(own)));
    }
    if (SdkVersion.HAS_INTERCEPTORS) {
      options.addInterceptor(next -> new ProtectedClient(next, origin, true));
    } else {
      HttpClient transport = release().transportOf(options.build(), HttpClient.class);
      options.httpClient(new ProtectedClient(transport, origin, false));
    }
  }

  @Override
  public SdkRelease release() {
    return SdkVersion.RELEASE;
  }

  @Override
  public Class<?> asyncStreamType() {
    return AsyncStreamResponse.class;
  }

  @Override
  public CompletionStage<?> endOf(Object asyncStream) {
    return ((AsyncStreamResponse<?>) asyncStream).onCompleteFuture();
  }

  private record ProtectedClient(HttpClient next, Origin origin, boolean passesClose)
      implements HttpClient {
    @Override
    public HttpResponse execute(HttpRequest request, RequestOptions options) {
      return origin.admitter().send(new AnthropicTransport(next, request, options));
    }

    @Override
    public CompletableFuture<HttpResponse> executeAsync(
        HttpRequest request, RequestOptions options) {
      return origin.sendAsync(new AnthropicTransport(next, request, options));
    }

    /** The SDK closes a transport when it collects a copy of a service, while the client lives. */
    @Override
    public void close() {
      if (passesClose) {
        next.close();
      }
    }
  }
}
