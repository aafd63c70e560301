package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.HeldReply;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.Transport;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.client.reactive.ClientHttpConnector;
import org.springframework.http.client.reactive.ClientHttpResponse;
import org.springframework.http.client.reactive.ClientHttpResponseDecorator;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** One request of a {@code WebClient}. Only the leader of identical requests ever blocks. */
final class WebTransport implements Transport<ClientHttpResponse, WebTransport.Whole, Exception> {
  record Whole(ClientHttpResponse head, List<byte[]> body) {}

  private final ClientHttpConnector connector;
  private final RecordedRequest request;
  private final ContextView context;
  private final RequestHead head;
  private volatile @Nullable Destination destination;

  /** It is looked for only in a request that may be shared. */
  private volatile @Nullable Duration nativeTimeout;

  WebTransport(ClientHttpConnector connector, RecordedRequest request, ContextView context) {
    this.connector = connector;
    this.request = request;
    this.context = context;
    this.head =
        new RequestHead(
            request.getMethod().name(),
            request.getURI(),
            SpringHeaders.toMap(request.getHeaders()));
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public void readBody(Payload into) throws Exception {
    await(readBodyAsync(into));
  }

  /** A publisher may work only once, so what was read of it is what is sent. */
  @Override
  public CompletableFuture<?> readBodyAsync(Payload into) {
    into.expect(request.getHeaders().getContentLength());
    if (!into.keepCopy()) {
      return CompletableFuture.completedFuture(into);
    }
    Flux<DataBuffer> given = request.body;
    request.body = Flux.defer(() -> buffers(into.copy()));
    return given
        .doOnNext(
            buffer -> {
              try {
                show(buffer, into::write);
              } finally {
                DataBufferUtils.release(buffer);
              }
            })
        .then()
        .contextWrite(context)
        .toFuture();
  }

  @Override
  public ClientHttpResponse pass() throws Exception {
    return await(passAsync());
  }

  @Override
  public CompletableFuture<ClientHttpResponse> passAsync() {
    return futureOf(exchange());
  }

  @Override
  public ClientHttpResponse send(Attempt attempt) throws Exception {
    return new WatchedResponse(
        attempt.<ClientHttpResponse, Exception>sendInterruptibly(this::pass, () -> {}), attempt);
  }

  @Override
  public CompletableFuture<ClientHttpResponse> sendAsync(Attempt attempt) {
    CompletableFuture<ClientHttpResponse> inFlight = passAsync();
    attempt.onCancel(() -> inFlight.cancel(true));
    return inFlight.thenApply(response -> new WatchedResponse(response, attempt));
  }

  /** Native settings may hold any timeout or credential, unless they are seen not to. */
  @Override
  public String unseenSettings() {
    if (request.getAttributes().get(NativeSettings.ATTRIBUTE) instanceof NativeSettings settings) {
      nativeTimeout = settings.onlyTimeout().orElse(null);
      return nativeTimeout == null ? UUID.randomUUID().toString() : "";
    }
    return "";
  }

  @Override
  public Optional<Duration> timeout() {
    return Optional.ofNullable(nativeTimeout).or(() -> ReadTimeouts.of(connector));
  }

  @Override
  public Exception timedOut() {
    return nativeTimeout == null
        ? ReadTimeouts.failure(connector instanceof JdkClientHttpConnector)
        : NativeSettings.timedOut();
  }

  @Override
  public boolean canRetarget() {
    return true;
  }

  @Override
  public void retarget(Destination destination) {
    this.destination = destination;
  }

  @Override
  public HeldReply<ClientHttpResponse, Exception> hold(Attempt attempt) throws Exception {
    return await(holdAsync(attempt));
  }

  @Override
  public CompletableFuture<HeldReply<ClientHttpResponse, Exception>> holdAsync(Attempt attempt) {
    return sendAsync(attempt)
        .thenCompose(reply -> HeldResponse.of(reply, attempt))
        .thenApply(reply -> () -> reply);
  }

  @Override
  public Whole fetch(Attempt attempt) throws Exception {
    ClientHttpResponse reply = send(attempt);
    return new Whole(
        reply, await(futureOf(reply.getBody().map(WebTransport::bytesOf).collectList())));
  }

  @Override
  public ClientHttpResponse replay(Whole fetched) {
    return new ClientHttpResponseDecorator(fetched.head) {
      @Override
      public Flux<DataBuffer> getBody() {
        return buffers(fetched.body.stream().map(byte[]::clone).toList());
      }
    };
  }

  static void show(DataBuffer buffer, Consumer<ByteBuffer> reader) {
    try (DataBuffer.ByteBufferIterator parts = buffer.readableByteBuffers()) {
      parts.forEachRemaining(reader);
    }
  }

  private Mono<ClientHttpResponse> exchange() {
    Destination to = destination;
    return (to != null && to.foreign() ? ForeignConnectors.of(connector, to) : connector)
        .connect(
            request.getMethod(),
            to == null ? request.getURI() : to.uri(),
            real -> request.writeTo(real, to))
        .contextWrite(context);
  }

  private static Flux<DataBuffer> buffers(List<byte[]> pieces) {
    return Flux.fromIterable(pieces).map(DefaultDataBufferFactory.sharedInstance::wrap);
  }

  static byte[] bytesOf(DataBuffer buffer) {
    byte[] bytes = new byte[buffer.readableByteCount()];
    buffer.read(bytes);
    DataBufferUtils.release(buffer);
    return bytes;
  }

  /** A cancel of the future cancels the subscription. */
  @SuppressWarnings("NullAway") // It would be null for an empty Mono, which single() fails.
  private static <T> CompletableFuture<T> futureOf(Mono<T> one) {
    return one.single().toFuture();
  }

  private static <T> T await(CompletableFuture<T> future) throws Exception {
    try {
      return future.get();
    } catch (InterruptedException e) {
      future.cancel(true);
      throw e;
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }
}
