package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.BodyEdit;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.AbstractClientHttpRequest;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.util.FastByteArrayOutputStream;

/** A request that the real factory makes only once it has been admitted. */
final class DeferredRequest extends AbstractClientHttpRequest
    implements StreamingHttpOutputMessage, RestTransport.Sender {
  private final HttpMethod method;
  private final URI uri;
  final ClientHttpRequestFactory factory;
  private final RequestAdmitter admitter;
  private @Nullable FastByteArrayOutputStream buffer;
  private @Nullable Body body;

  DeferredRequest(
      HttpMethod method, URI uri, ClientHttpRequestFactory factory, RequestAdmitter admitter) {
    this.method = method;
    this.uri = uri;
    this.factory = factory;
    this.admitter = admitter;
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
  public void setBody(Body body) {
    this.body = body;
  }

  @Override
  protected OutputStream getBodyInternal(HttpHeaders headers) {
    if (buffer == null) {
      buffer = new FastByteArrayOutputStream();
      body = new Repeatable(buffer::writeTo);
    }
    return buffer;
  }

  @Override
  protected ClientHttpResponse executeInternal(HttpHeaders headers) throws IOException {
    return admitter.send(new RestTransport(this, this));
  }

  @Override
  public Optional<ClientHttpRequestFactory> factory() {
    return Optional.of(factory);
  }

  /** Only a converter that knows the length has the bytes at hand; others would work twice. */
  @Override
  public void readBody(Payload into) throws IOException {
    Body given = body;
    long length = getHeaders().getContentLength();
    into.expect(length);
    if (given == null) {
      return;
    }
    if (given.repeatable() && length >= 0) {
      given.writeTo(into);
    } else if (into.keepCopy()) {
      given.writeTo(into);
      Body copy = out -> into.openCopy().transferTo(out);
      body = given.repeatable() ? new Repeatable(copy) : copy;
    }
  }

  @Override
  public ClientHttpResponse send(@Nullable Destination to, HttpHeaders headers) throws IOException {
    BodyEdit edit = to == null ? null : to.edit().orElse(null);
    Body given = body;
    Body sent =
        given == null || edit == null
            ? given
            : new Repeatable(out -> given.writeTo(edit.onto(out)));
    ClientHttpRequest request =
        to != null && to.foreign()
            ? ForeignRequests.create(factory, to, method)
            : factory.createRequest(to == null ? uri : to.uri(), method);
    return execute(request, headers, getAttributes(), sent);
  }

  /** Fills in a request of a real factory, and sends it. */
  static ClientHttpResponse execute(
      ClientHttpRequest request,
      HttpHeaders headers,
      Map<String, Object> attributes,
      @Nullable Body sent)
      throws IOException {
    headers.forEach(request.getHeaders()::addAll);
    request.getAttributes().putAll(attributes);
    if (sent != null && request instanceof StreamingHttpOutputMessage streaming) {
      streaming.setBody(sent);
    } else if (sent != null) {
      sent.writeTo(request.getBody());
    }
    return request.execute();
  }

  private record Repeatable(Body body) implements Body {
    @Override
    public void writeTo(OutputStream out) throws IOException {
      body.writeTo(out);
    }

    @Override
    public boolean repeatable() {
      return true;
    }
  }
}
