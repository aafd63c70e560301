package dev.llmbulkhead.anthropic;

import com.anthropic.core.RequestOptions;
import com.anthropic.core.http.Headers;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpRequestBody;
import com.anthropic.core.http.HttpResponse;
import com.anthropic.errors.AnthropicIoException;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One attempt of the SDK, in the types of its HTTP layer. */
final class AnthropicTransport extends StreamTransport<HttpResponse, RuntimeException> {
  private final HttpClient client;
  private final RequestHead head;
  private final HttpRequest request;
  private final RequestOptions options;

  AnthropicTransport(HttpClient client, HttpRequest request, RequestOptions options) {
    this.client = client;
    this.head =
        new RequestHead(request.method().name(), URI.create(request.url()), map(request.headers()));
    this.request = request.toBuilder().removeAllHeaders(head.reservedNames()).build();
    this.options = options;
  }

  @Override
  public RequestHead head() {
    return head;
  }

  /** The SDK's JSON bodies can all be written twice. */
  @Override
  public Payload readBody() {
    HttpRequestBody body = SdkVersion.bodyOf(request);
    var payload = new Payload(body == null ? 0 : body.contentLength());
    if (body != null && body.repeatable() && payload.wanted()) {
      body.writeTo(payload);
    }
    return payload;
  }

  @Override
  public HttpResponse pass() {
    return client.execute(request, options);
  }

  @Override
  public CompletableFuture<HttpResponse> passAsync() {
    return client.executeAsync(request, options);
  }

  /**
   * The future is a derived one, so cancelling it would only lose the reply. The SDK itself cuts
   * off a request whose call is cancelled.
   */
  @Override
  public void abort(CompletableFuture<HttpResponse> inFlight) {}

  @Override
  protected int status(HttpResponse reply) {
    return reply.statusCode();
  }

  @Override
  protected Map<String, List<String>> headers(HttpResponse reply) {
    return map(reply.headers());
  }

  @Override
  protected InputStream body(HttpResponse reply) {
    return reply.body();
  }

  @Override
  protected void close(HttpResponse reply) {
    reply.close();
  }

  /** Since version 3, the SDK's transport cancels its call when it is closed beside a read. */
  @Override
  protected @Nullable Runnable readBreaker(HttpResponse reply) {
    return SdkVersion.BEFORE_3 ? null : reply::close;
  }

  @Override
  protected HttpResponse withBody(HttpResponse reply, InputStream body) {
    return new Reply(reply.statusCode(), reply.headers(), body);
  }

  private static Map<String, List<String>> map(Headers headers) {
    return headers.names().stream().collect(Collectors.toMap(name -> name, headers::values));
  }

  private record Reply(int statusCode, Headers headers, InputStream body) implements HttpResponse {
    @Override
    public void close() {
      try {
        body.close();
      } catch (IOException e) {
        throw new AnthropicIoException("Could not close the reply", e);
      }
    }
  }
}
