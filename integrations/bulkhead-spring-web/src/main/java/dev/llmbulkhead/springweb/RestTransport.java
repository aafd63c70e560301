package dev.llmbulkhead.springweb;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.llmbulkhead.http.adapter.BodyEdit;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpRequest;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.support.HttpRequestWrapper;
import org.springframework.util.ObjectUtils;

/** One request of Spring's blocking clients. */
final class RestTransport extends StreamTransport<ClientHttpResponse, IOException> {
  /** What differs between an interceptor and a request factory. */
  interface Sender {
    /** Returns the factory that makes the real request, if that can be found. */
    Optional<ClientHttpRequestFactory> factory();

    void readBody(Payload into) throws IOException;

    /** Sends the request to {@code to}, or where the client would if that is null. */
    ClientHttpResponse send(@Nullable Destination to, HttpHeaders headers) throws IOException;
  }

  private final RequestHead head;
  private final Sender sender;
  private @Nullable Destination destination;

  RestTransport(HttpRequest request, Sender sender) {
    this.head =
        new RequestHead(
            request.getMethod().name(),
            request.getURI(),
            SpringHeaders.toMap(request.getHeaders()));
    this.sender = sender;
  }

  @SuppressWarnings("ByteBufferBackingArray") // An edit of a whole body fills an array of its own.
  static RestTransport intercepted(
      HttpRequest request, byte[] body, ClientHttpRequestExecution next) {
    return new RestTransport(
        request,
        new Sender() {
          @Override
          public Optional<ClientHttpRequestFactory> factory() {
            return ForeignRequests.findFactory(request);
          }

          @Override
          public void readBody(Payload into) {
            into.expect(body.length);
            into.write(body, 0, body.length);
          }

          @Override
          public ClientHttpResponse send(@Nullable Destination to, HttpHeaders headers)
              throws IOException {
            BodyEdit edit = to == null ? null : to.edit().orElse(null);
            byte[] sent = edit == null ? body : edit.newPass().apply(ByteBuffer.wrap(body)).array();
            if (to != null && to.foreign()) {
              ClientHttpRequest direct =
                  ForeignRequests.create(
                      ForeignRequests.factoryOf(request), to, request.getMethod());
              headers.setContentLength(sent.length);
              return DeferredRequest.execute(
                  direct, headers, request.getAttributes(), out -> out.write(sent));
            }
            return next.execute(
                new HttpRequestWrapper(request) {
                  @Override
                  public URI getURI() {
                    return to == null ? request.getURI() : to.uri();
                  }

                  @Override
                  public HttpHeaders getHeaders() {
                    return headers;
                  }
                },
                sent);
          }
        });
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public void readBody(Payload into) throws IOException {
    sender.readBody(into);
  }

  @Override
  public Optional<Duration> timeout() {
    return factory().flatMap(ReadTimeouts::of);
  }

  /** One interceptor may serve several factories, and a leader shows only its own's timeout. */
  @Override
  public String unseenSettings() {
    return factory()
        .filter(ReadTimeouts::mayBeHidden)
        .map(ObjectUtils::identityToString)
        .orElse("");
  }

  @Override
  public Exception timedOut() {
    return ReadTimeouts.failure(factory().orElse(null) instanceof JdkClientHttpRequestFactory);
  }

  private Optional<ClientHttpRequestFactory> factory() {
    return sender.factory().map(ReadTimeouts::innermost);
  }

  @Override
  public boolean canRetarget() {
    return true;
  }

  @Override
  public void retarget(Destination destination) {
    this.destination = destination;
  }

  /** Some of Spring's replies wait for their status only when asked for it. */
  @Override
  public ClientHttpResponse pass() throws IOException {
    Destination to = destination;
    HttpHeaders headers =
        SpringHeaders.addUnreserved(
            to == null ? head.headers() : to.headers(head.headers()), new HttpHeaders());
    if (to == null) {
      head.readableEncodings().ifPresent(only -> headers.set(RequestHead.ACCEPT_ENCODING, only));
    }
    ClientHttpResponse reply = sender.send(to, headers);
    try {
      var unused = reply.getStatusCode();
      return reply;
    } catch (IOException | RuntimeException e) {
      reply.close();
      throw e;
    }
  }

  @Override
  protected int status(ClientHttpResponse reply) {
    try {
      return reply.getStatusCode().value();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected Map<String, List<String>> headers(ClientHttpResponse reply) {
    return SpringHeaders.toMap(reply.getHeaders());
  }

  /** {@code HttpURLConnection} throws for an error that has no body, which its reader must see. */
  @Override
  protected InputStream body(ClientHttpResponse reply) {
    try {
      return reply.getBody();
    } catch (IOException e) {
      return failingBody(e);
    }
  }

  @Override
  protected void close(ClientHttpResponse reply) {
    reply.close();
  }

  /**
   * Spring reads a reply to its end when it closes it, and so does Apache's client when its body is
   * closed. On a virtual thread that is interrupted, such a read closes the socket instead.
   */
  @Override
  protected void hangUp(ClientHttpResponse reply) {
    Runnable close =
        () -> {
          Thread.currentThread().interrupt();
          try (reply) {
            reply.getBody().close();
          } catch (IOException e) {
            // The connection is of no more use either way.
          }
        };
    CompletableFuture.runAsync(close, Thread::startVirtualThread)
        .completeOnTimeout(null, 1, SECONDS)
        .exceptionally(failure -> null)
        .join();
  }

  @Override
  protected ClientHttpResponse withBody(ClientHttpResponse reply, InputStream body) {
    return new Reply(reply, body);
  }

  private record Reply(ClientHttpResponse head, InputStream getBody) implements ClientHttpResponse {
    @Override
    public HttpStatusCode getStatusCode() throws IOException {
      return head.getStatusCode();
    }

    @Override
    public String getStatusText() throws IOException {
      return head.getStatusText();
    }

    @Override
    public HttpHeaders getHeaders() {
      return head.getHeaders();
    }

    @Override
    public void close() {
      try {
        getBody.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
