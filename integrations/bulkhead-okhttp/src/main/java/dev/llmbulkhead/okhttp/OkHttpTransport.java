package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.BufferedSink;
import okio.Okio;

/** One call in OkHttp's chain of interceptors, which always blocks. */
final class OkHttpTransport extends StreamTransport<Response, IOException> {
  private final Interceptor.Chain chain;
  private final RequestHead head;
  private Request request;
  private boolean sent;

  OkHttpTransport(Interceptor.Chain chain) {
    Request given = chain.request();
    this.chain = chain;
    this.head = new RequestHead(given.method(), given.url().uri(), given.headers().toMultimap());
    Request.Builder stripped = given.newBuilder();
    head.reservedNames().forEach(stripped::removeHeader);
    this.request = stripped.build();
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public Payload readBody() throws IOException {
    RequestBody body = request.body();
    var payload = new Payload(body == null ? 0 : body.contentLength());
    if (body != null && !body.isDuplex() && payload.wanted()) {
      try (BufferedSink sink = Okio.buffer(Okio.sink(payload))) {
        body.writeTo(sink);
      }
      // Many bodies that can be written only once do not say so.
      RequestBody copy = new CopiedBody(body, payload.bytes());
      request = request.newBuilder().method(request.method(), copy).build();
    }
    return payload;
  }

  @Override
  public Response pass() throws IOException {
    sent = true;
    return chain.proceed(request);
  }

  @Override
  public CompletableFuture<Response> passAsync() {
    throw new UnsupportedOperationException("An interceptor has no way but to block");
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
    return reply.headers().toMultimap();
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
