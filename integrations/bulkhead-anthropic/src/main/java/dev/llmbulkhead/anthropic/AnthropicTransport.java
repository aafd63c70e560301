package dev.llmbulkhead.anthropic;

import com.anthropic.core.RequestOptions;
import com.anthropic.core.Timeout;
import com.anthropic.core.http.Headers;
import com.anthropic.core.http.HttpClient;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpRequestBody;
import com.anthropic.core.http.HttpResponse;
import com.anthropic.core.http.QueryParams;
import com.anthropic.errors.AnthropicIoException;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import dev.llmbulkhead.http.sdk.SdkParts;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One attempt of the SDK, in the types of its HTTP layer. */
final class AnthropicTransport extends StreamTransport<HttpResponse, RuntimeException> {
  private final HttpClient client;
  private final RequestHead head;
  private final HttpRequest given;
  private final RequestOptions options;
  private volatile HttpRequest request;
  private volatile @Nullable CompletableFuture<?> attemptCancelled;

  AnthropicTransport(HttpClient client, HttpRequest request, RequestOptions options) {
    this.client = client;
    this.given = request;
    QueryParams query = request.queryParams();
    URI uri =
        SdkParts.uri(
            request.baseUrl(), request.pathSegments(), SdkParts.map(query.keys(), query::values));
    this.head = new RequestHead(request.method().name(), uri, map(request.headers()));
    Set<String> reserved = head.reservedNames();
    HttpRequest bare =
        reserved.isEmpty() ? request : request.toBuilder().removeAllHeaders(reserved).build();
    this.request =
        head.readableEncodings()
            .map(only -> bare.toBuilder().replaceHeaders(RequestHead.ACCEPT_ENCODING, only).build())
            .orElse(bare);
    this.options = options;
  }

  @Override
  public RequestHead head() {
    return head;
  }

  /** The SDK's JSON bodies can all be written twice. */
  @Override
  public void readBody(Payload into) {
    HttpRequestBody body = SdkVersion.bodyOf(request).orElse(null);
    into.expect(body == null ? 0 : body.contentLength());
    if (body != null && body.repeatable()) {
      body.writeTo(into);
    }
  }

  @Override
  public Optional<Duration> timeout() {
    return SdkVersion.timeoutOf(options).map(Timeout::request).filter(Duration::isPositive);
  }

  @Override
  public Exception timedOut() {
    return new AnthropicIoException("Request failed", new InterruptedIOException("timeout"));
  }

  @Override
  public boolean canRetarget() {
    return true;
  }

  /** Only a copy of the request hears of its cancel. */
  @Override
  public void retarget(Destination destination) {
    URI uri = destination.uri();
    HttpRequest.Builder aimed =
        given.toBuilder()
            .replaceAllPathSegments(SdkParts.segmentsOf(uri).toArray(String[]::new))
            .queryParams(SdkParts.queryOf(uri))
            .headers(destination.headers(head.headers()));
    Optional.ofNullable(SdkParts.originOf(uri)).ifPresent(aimed::baseUrl);
    destination
        .edit()
        .ifPresent(
            edit -> aimed.body(new EditedBody(SdkVersion.bodyOf(given).orElseThrow(), edit)));
    request = (destination.foreign() ? TransportSwitch.markedForeign(aimed) : aimed).build();
  }

  @Override
  public HttpResponse pass() {
    return client.execute(request, options);
  }

  /** The attempt gets a signal of its own, since the call's would also stop the SDK's retries. */
  @Override
  public CompletableFuture<HttpResponse> passAsync() {
    HttpRequest ofCall = request;
    CompletableFuture<?> callCancelled = SdkVersion.cancellationOf(ofCall).orElse(null);
    if (callCancelled == null) {
      return client.executeAsync(ofCall, options);
    }
    HttpRequest.Builder copy =
        HttpRequest.builder()
            .method(ofCall.method())
            .baseUrl(ofCall.baseUrl())
            .addPathSegments(ofCall.pathSegments().toArray(String[]::new))
            .queryParams(ofCall.queryParams())
            .headers(ofCall.headers());
    SdkVersion.bodyOf(ofCall).ifPresent(copy::body);
    HttpRequest ofAttempt = copy.build();
    CompletableFuture<?> cancelled = SdkVersion.cancellationOf(ofAttempt).orElseThrow();
    attemptCancelled = cancelled;
    var unused = callCancelled.thenRun(() -> cancelled.complete(null));
    return client.executeAsync(ofAttempt, options);
  }

  /**
   * The future is a derived one, so cancelling it would only lose the reply. A release that has no
   * signal sends on, so the call must keep its capacity until its reply can be closed.
   */
  @Override
  public void abort(CompletableFuture<HttpResponse> inFlight) {
    CompletableFuture<?> cancelled = attemptCancelled;
    if (cancelled != null) {
      cancelled.complete(null);
    }
  }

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
    return SdkParts.map(headers.names(), headers::values);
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
