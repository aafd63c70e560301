package dev.llmbulkhead.openai;

import com.openai.core.ClientOptions;
import com.openai.core.RequestOptions;
import com.openai.core.http.AsyncStreamResponse;
import com.openai.core.http.HttpClient;
import com.openai.core.http.HttpRequest;
import com.openai.core.http.HttpResponse;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.SdkProxy;
import dev.llmbulkhead.http.adapter.SdkProxy.Origin;
import java.lang.reflect.Field;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Attaches around the SDK's transport, beneath its retries and its authentication. */
final class OpenAiSdk implements SdkProxy.Sdk<ClientOptions.Builder> {
  /**
   * The SDK lets its transport be replaced, but has no getter for it. Building a new one would lose
   * the user's proxy, TLS and pool settings.
   */
  private final Field transport;

  OpenAiSdk() {
    try {
      transport = ClientOptions.class.getDeclaredField("originalHttpClient");
      transport.setAccessible(true);
    } catch (NoSuchFieldException e) {
      throw new IllegalStateException("bulkhead-openai does not support this openai-java", e);
    }
  }

  @Override
  public void attach(ClientOptions.Builder options, Origin origin) {
    ClientOptions current = options.build();
    Caller caller = origin.caller();
    if (caller != null) {
      options.streamHandlerExecutor(caller.executor(current.streamHandlerExecutor()));
    }
    options.httpClient(new GatedClient(transportOf(current), origin));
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

  private HttpClient transportOf(ClientOptions options) {
    try {
      return (HttpClient) Objects.requireNonNull(transport.get(options));
    } catch (IllegalAccessException e) {
      throw new LinkageError("The field was made accessible", e);
    }
  }

  private record GatedClient(HttpClient next, Origin origin) implements HttpClient {
    @Override
    public HttpResponse execute(HttpRequest request, RequestOptions options) {
      return origin.gate().send(new OpenAiTransport(next, request, options));
    }

    @Override
    public CompletableFuture<HttpResponse> executeAsync(
        HttpRequest request, RequestOptions options) {
      return origin.sendAsync(new OpenAiTransport(next, request, options));
    }

    /** The SDK calls this when it collects a copy of a service, while the client lives on. */
    @Override
    public void close() {}
  }
}
