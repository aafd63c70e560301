package dev.llmbulkhead.openai;

import com.openai.core.ClientOptions;
import com.openai.core.RequestOptions;
import com.openai.core.http.AsyncStreamResponse;
import com.openai.core.http.HttpClient;
import com.openai.core.http.HttpRequest;
import com.openai.core.http.HttpResponse;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.sdk.ForeignTransports;
import dev.llmbulkhead.http.sdk.SdkProxy;
import dev.llmbulkhead.http.sdk.SdkProxy.Origin;
import dev.llmbulkhead.http.sdk.SdkRelease;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Attaches around the SDK's transport, beneath its retries and its authentication. */
final class OpenAiSdk implements SdkProxy.Sdk<ClientOptions.Builder> {
  static final SdkRelease RELEASE = new SdkRelease("openai-java", "2.20.0", ClientOptions.class);

  private final ForeignTransports<HttpClient> foreign =
      new ForeignTransports<>(HttpClient.class, part -> part);

  @Override
  public SdkRelease release() {
    return RELEASE;
  }

  @Override
  public void attach(ClientOptions.Builder options, Origin origin) {
    ClientOptions current = options.build();
    Caller caller = origin.caller();
    if (caller != null) {
      options.streamHandlerExecutor(caller.executor(current.streamHandlerExecutor()));
    }
    BlindAuthenticator.install(current, options);
    HttpClient own = RELEASE.transportOf(current, HttpClient.class);
    options.httpClient(
        new ProtectedClient(own, origin.admitter().hasTargets() ? foreign.of(own) : null, origin));
  }

  /** A WebSocket is no request with a reply, and needs the SDK's own transport. */
  @Override
  public boolean leavesAlone(String method) {
    return method.equals("close") || method.startsWith("connect");
  }

  @Override
  public Class<?> asyncStreamType() {
    return AsyncStreamResponse.class;
  }

  @Override
  public CompletionStage<?> endOf(Object asyncStream) {
    return ((AsyncStreamResponse<?>) asyncStream).onCompleteFuture();
  }

  private record ProtectedClient(HttpClient next, @Nullable HttpClient foreign, Origin origin)
      implements HttpClient {
    @Override
    public HttpResponse execute(HttpRequest request, RequestOptions options) {
      return origin.admitter().send(new OpenAiTransport(next, foreign, request, options));
    }

    @Override
    public CompletableFuture<HttpResponse> executeAsync(
        HttpRequest request, RequestOptions options) {
      return origin.sendAsync(new OpenAiTransport(next, foreign, request, options));
    }

    /** The SDK calls this when it collects a copy of a service, while the client lives on. */
    @Override
    public void close() {}
  }
}
