package dev.llmbulkhead.openai;

import com.openai.core.RequestOptions;
import com.openai.core.Timeout;
import com.openai.core.http.Headers;
import com.openai.core.http.HttpClient;
import com.openai.core.http.HttpRequest;
import com.openai.core.http.HttpRequestBody;
import com.openai.core.http.HttpResponse;
import com.openai.core.http.QueryParams;
import com.openai.errors.OpenAIIoException;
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
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One attempt of the SDK, in the types of its HTTP layer. */
final class OpenAiTransport extends StreamTransport<HttpResponse, RuntimeException> {
  private static final boolean CAN_CANCEL = !OpenAiSdk.RELEASE.isBefore("4.9.0");

  private final HttpClient own;
  private final @Nullable HttpClient foreign;
  private final RequestHead head;
  private final HttpRequest given;
  private final RequestOptions options;
  private volatile HttpClient client;
  private volatile HttpRequest request;

  OpenAiTransport(
      HttpClient client,
      @Nullable HttpClient foreign,
      HttpRequest request,
      RequestOptions options) {
    this.own = client;
    this.foreign = foreign;
    this.given = request;
    this.client = client;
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
    HttpRequestBody body = request.body();
    into.expect(body == null ? 0 : body.contentLength());
    if (body != null && body.repeatable()) {
      body.writeTo(into);
    }
  }

  @Override
  public Optional<Duration> timeout() {
    return Optional.ofNullable(options.getTimeout())
        .map(Timeout::request)
        .filter(Duration::isPositive);
  }

  @Override
  public Exception timedOut() {
    return new OpenAIIoException("Request failed", new InterruptedIOException("timeout"));
  }

  @Override
  public boolean canRetarget() {
    return foreign != null;
  }

  @Override
  public void retarget(Destination destination) {
    URI uri = destination.uri();
    HttpRequest.Builder aimed =
        HttpRequest.builder()
            .method(given.method())
            .baseUrl(Objects.requireNonNull(SdkParts.originOf(uri)))
            .queryParams(SdkParts.queryOf(uri))
            .headers(destination.headers(head.headers()));
    SdkParts.segmentsOf(uri).forEach(aimed::addPathSegment);
    HttpRequestBody body = given.body();
    if (body != null) {
      aimed.body(
          destination.edit().<HttpRequestBody>map(edit -> new EditedBody(body, edit)).orElse(body));
    }
    request = aimed.build();
    client = destination.foreign() ? Objects.requireNonNull(foreign) : own;
  }

  @Override
  public HttpResponse pass() {
    return client.execute(request, options);
  }

  @Override
  public CompletableFuture<HttpResponse> passAsync() {
    return client.executeAsync(request, options);
  }

  /** Older releases send on, so the call must keep its capacity until its reply can be closed. */
  @Override
  public void abort(CompletableFuture<HttpResponse> inFlight) {
    if (CAN_CANCEL) {
      inFlight.cancel(true);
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
        throw new OpenAIIoException("Could not close the reply", e);
      }
    }
  }
}
