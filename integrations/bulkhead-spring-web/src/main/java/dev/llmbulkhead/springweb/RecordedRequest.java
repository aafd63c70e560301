package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.BodyEdit;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.RequestHead;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.reactive.AbstractClientHttpRequest;
import org.springframework.http.client.reactive.ClientHttpRequest;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What a {@code WebClient} writes of a request, before there is a connection to write it to. */
final class RecordedRequest extends AbstractClientHttpRequest {
  private final HttpMethod method;
  private final URI uri;

  /** Nobody has subscribed to it yet. */
  volatile Flux<DataBuffer> body = Flux.empty();

  RecordedRequest(HttpMethod method, URI uri) {
    this.method = method;
    this.uri = uri;
  }

  /**
   * Writes all this to a real request, but for the reserved headers, as its destination needs it.
   */
  Mono<Void> writeTo(ClientHttpRequest request, @Nullable Destination to) {
    Map<String, List<String>> headers = SpringHeaders.toMap(getHeaders());
    SpringHeaders.addUnreserved(to == null ? headers : to.headers(headers), request.getHeaders());
    if (to == null) {
      new RequestHead(method.name(), uri, headers)
          .readableEncodings()
          .ifPresent(only -> request.getHeaders().set(RequestHead.ACCEPT_ENCODING, only));
    }
    if (to == null || !to.foreign()) {
      request.getCookies().addAll(getCookies());
    }
    request.getAttributes().putAll(getAttributes());
    if (request.getAttributes().remove(NativeSettings.ATTRIBUTE) instanceof NativeSettings own) {
      own.apply().accept(request);
      if (to != null && to.foreign()) {
        Map<String, List<String>> allowed = to.headers(SpringHeaders.toMap(request.getHeaders()));
        request.getHeaders().clear();
        SpringHeaders.addUnreserved(allowed, request.getHeaders());
      }
    }
    BodyEdit edit = to == null ? null : to.edit().orElse(null);
    return request.writeWith(edit == null ? body : Flux.defer(() -> edited(edit.newPass())));
  }

  /**
   * A body that can be edited has been read, so its buffers are on the heap and need no release.
   */
  private Flux<DataBuffer> edited(UnaryOperator<ByteBuffer> pass) {
    return body.map(
        piece -> bufferFactory().wrap(pass.apply(ByteBuffer.wrap(WebTransport.bytesOf(piece)))));
  }

  @Override
  public HttpMethod getMethod() {
    return method;
  }

  @Override
  public URI getURI() {
    return uri;
  }

  @Override
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public <T> T getNativeRequest() {
    throw new IllegalStateException(
        "An LLM call has no native request until it is admitted. Add the filter that needs one"
            + " before BulkheadWebClient.protect.");
  }

  @Override
  public DataBufferFactory bufferFactory() {
    return DefaultDataBufferFactory.sharedInstance;
  }

  @Override
  public Mono<Void> writeWith(Publisher<? extends DataBuffer> buffers) {
    body = Flux.from(buffers);
    return doCommit();
  }

  @Override
  public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> parts) {
    return writeWith(Flux.from(parts).concatMap(part -> part));
  }

  @Override
  public Mono<Void> setComplete() {
    return doCommit();
  }

  @Override
  protected void applyHeaders() {}

  @Override
  protected void applyCookies() {}
}
