package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.BufferedSink;
import okio.Okio;
import org.jspecify.annotations.Nullable;

/** One call in OkHttp's chain of interceptors, which always blocks. */
final class OkHttpTransport extends StreamTransport<Response, IOException> {
  private final Interceptor.Chain chain;
  private final RequestHead head;
  private Request request;
  private @Nullable Request beforeRetargeting;
  private boolean sent;

  OkHttpTransport(Interceptor.Chain chain, RequestHead head) {
    this.chain = chain;
    this.head = head;
    this.request = chain.request();
    for (String name : head.reservedNames()) {
      request = request.newBuilder().removeHeader(name).build();
    }
    String encodings = head.readableEncodings().orElse(null);
    if (encodings != null) {
      request = request.newBuilder().header(RequestHead.ACCEPT_ENCODING, encodings).build();
    }
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public void readBody(Payload into) throws IOException {
    RequestBody body = request.body();
    into.expect(body == null ? 0 : body.contentLength());
    if (body == null || body.isDuplex()) {
      return;
    }
    // Many bodies that can be written only once do not say so, but OkHttp's own do.
    if (!body.isOneShot() && body.getClass().getPackageName().equals("okhttp3")) {
      write(body, into);
    } else if (into.keepCopy()) {
      write(body, into);
      RequestBody copy = new CopiedBody(body, into.copy());
      request = request.newBuilder().method(request.method(), copy).build();
    }
  }

  private static void write(RequestBody body, Payload into) throws IOException {
    try (BufferedSink sink = Okio.buffer(Okio.sink(into))) {
      body.writeTo(sink);
    }
  }

  /** OkHttp enforces a call's timeout itself, by a cancel. This is the bound on each read. */
  @Override
  public Optional<Duration> timeout() {
    return Optional.of(Duration.ofMillis(chain.readTimeoutMillis())).filter(Duration::isPositive);
  }

  @Override
  public Exception timedOut() {
    return new SocketTimeoutException("timeout");
  }

  @Override
  public boolean canRetarget() {
    return true;
  }

  /** The {@link CredentialGuard} adds the target's own headers. */
  @Override
  public void retarget(Destination destination) {
    Request given = Objects.requireNonNullElse(beforeRetargeting, request);
    beforeRetargeting = given;
    Map<String, List<String>> headers = destination.headers(head.headers());
    destination.ownHeaders().keySet().forEach(headers::remove);
    Request.Builder aimed =
        given
            .newBuilder()
            .url(destination.uri().toString())
            .headers(Heads.toHeaders(headers))
            .tag(Destination.class, destination);
    destination
        .edit()
        .ifPresent(
            edit ->
                aimed.method(
                    given.method(), new EditedBody(Objects.requireNonNull(given.body()), edit)));
    request = aimed.build();
  }

  @Override
  public Response pass() throws IOException {
    sent = true;
    return chain.proceed(request);
  }

  @Override
  public boolean mustPoll() {
    return true;
  }

  @Override
  public boolean isCancelled() {
    return chain.call().isCanceled();
  }

  @Override
  protected int status(Response reply) {
    return reply.code();
  }

  @Override
  protected Map<String, List<String>> headers(Response reply) {
    return Heads.toMap(reply.headers());
  }

  @Override
  protected InputStream body(Response reply) {
    return Objects.requireNonNull(reply.body()).byteStream();
  }

  @Override
  protected void close(Response reply) {
    reply.close();
  }

  @Override
  protected Runnable sendBreaker() {
    return chain.call()::cancel;
  }

  @Override
  protected Runnable readBreaker(Response reply) {
    return chain.call()::cancel;
  }

  /** A follower's reply names its own request, whose tags are not the leader's. */
  @Override
  protected Response withBody(Response reply, InputStream body) {
    ResponseBody original = Objects.requireNonNull(reply.body());
    return reply
        .newBuilder()
        .request(sent ? reply.request() : request)
        .body(
            ResponseBody.create(
                Okio.buffer(Okio.source(body)), original.contentType(), original.contentLength()))
        .build();
  }
}
