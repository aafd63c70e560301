package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.HeldReply;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.Transport;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** One request of the JDK's client. It throws what {@link HttpClient#send} does. */
final class JdkTransport<T> implements Transport<HttpResponse<T>, HttpResponse<byte[]>, Exception> {
  private final HttpClient client;
  private final RequestHead head;
  private final BodyHandler<T> handler;
  private final @Nullable PushPromiseHandler<T> pushes;
  private volatile HttpRequest request;
  private volatile @Nullable HttpRequest beforeRetargeting;

  JdkTransport(
      HttpClient client,
      HttpRequest request,
      BodyHandler<T> handler,
      @Nullable PushPromiseHandler<T> pushes) {
    this.client = client;
    this.head = new RequestHead(request.method(), request.uri(), request.headers().map());
    this.handler = Objects.requireNonNull(handler, "handler");
    this.pushes = pushes;
    this.request =
        head.readableEncodings()
            .map(only -> stripped(request).setHeader(RequestHead.ACCEPT_ENCODING, only).build())
            .orElseGet(() -> head.reservedNames().isEmpty() ? request : stripped(request).build());
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public void readBody(Payload into) throws IOException, InterruptedException {
    CompletableFuture<?> read = readBodyAsync(into);
    try {
      await(read);
    } finally {
      read.cancel(false);
    }
  }

  @Override
  public CompletableFuture<?> readBodyAsync(Payload into) {
    BodyPublisher body = request.bodyPublisher().orElseGet(BodyPublishers::noBody);
    into.expect(body.contentLength());
    if (BodyCopier.isRepeatable(body)) {
      return BodyCopier.copy(request, body, into);
    }
    if (!into.keepCopy()) {
      return CompletableFuture.completedFuture(into);
    }
    CompletableFuture<Payload> copied = BodyCopier.copy(request, body, into);
    CompletableFuture<?> replaced =
        copied.thenRun(
            () -> {
              BodyPublisher copy = BodyCopier.inPlaceOf(body, into);
              request = stripped(request).method(head.method(), copy).build();
            });
    var unused = replaced.whenComplete((result, failure) -> copied.cancel(false));
    return replaced;
  }

  @Override
  public Optional<Duration> timeout() {
    return request.timeout();
  }

  @Override
  public Exception timedOut() {
    return new HttpTimeoutException("request timed out");
  }

  @Override
  public HttpResponse<T> pass() throws IOException, InterruptedException {
    return client.send(request, handler);
  }

  @Override
  public CompletableFuture<HttpResponse<T>> passAsync() {
    return client.sendAsync(request, handler, pushes);
  }

  @Override
  public boolean canRetarget() {
    return true;
  }

  @Override
  public void retarget(Destination destination) {
    HttpRequest given = Objects.requireNonNullElse(beforeRetargeting, request);
    beforeRetargeting = given;
    HttpRequest.Builder aimed =
        HttpRequest.newBuilder(given, (name, value) -> false).uri(destination.uri());
    destination
        .headers(head.headers())
        .forEach((name, values) -> values.forEach(value -> aimed.header(name, value)));
    destination
        .edit()
        .ifPresent(
            edit ->
                aimed.method(
                    head.method(), new EditedBody(given.bodyPublisher().orElseThrow(), edit)));
    request = aimed.build();
  }

  @Override
  public HeldReply<HttpResponse<T>, Exception> hold(Attempt attempt)
      throws IOException, InterruptedException {
    var holding = new HoldingHandler<>(handler, attempt);
    HttpResponse<T> reply = send(attempt, holding);
    return () -> holding.deliver(reply);
  }

  @Override
  public CompletableFuture<HeldReply<HttpResponse<T>, Exception>> holdAsync(Attempt attempt) {
    var holding = new HoldingHandler<>(handler, attempt);
    return sendAsync(attempt, holding).thenApply(reply -> () -> holding.deliver(reply));
  }

  @Override
  public HttpResponse<T> send(Attempt attempt) throws IOException, InterruptedException {
    return send(attempt, handler);
  }

  private HttpResponse<T> send(Attempt attempt, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    var watched = new WatchedReply<>(handler, attempt);
    HttpResponse<T> reply =
        attempt.<HttpResponse<T>, IOException>sendInterruptibly(
            () -> client.send(request, watched), watched::cutOff);
    return LazyBodies.closedIfDropped(reply, watched::cutOff);
  }

  @Override
  public CompletableFuture<HttpResponse<T>> sendAsync(Attempt attempt) {
    return sendAsync(attempt, handler);
  }

  private CompletableFuture<HttpResponse<T>> sendAsync(Attempt attempt, BodyHandler<T> handler) {
    var watched = new WatchedReply<>(handler, attempt);
    CompletableFuture<HttpResponse<T>> inFlight = client.sendAsync(request, watched, pushes);
    attempt.onCancel(() -> watched.cancel(inFlight));
    return inFlight.thenApply(reply -> LazyBodies.closedIfDropped(reply, watched::cutOff));
  }

  @Override
  public HttpResponse<byte[]> fetch(Attempt attempt) throws IOException, InterruptedException {
    var watched = new WatchedReply<>(BodyHandlers.ofByteArray(), attempt);
    CompletableFuture<HttpResponse<byte[]>> inFlight = client.sendAsync(request, watched);
    try {
      return attempt.<HttpResponse<byte[]>, IOException>sendInterruptibly(
          () -> await(inFlight), watched::cutOff);
    } finally {
      if (!inFlight.isDone()) {
        watched.cancel(inFlight);
      }
    }
  }

  @Override
  public HttpResponse<T> replay(HttpResponse<byte[]> fetched)
      throws IOException, InterruptedException {
    BodySubscriber<T> reader = handler.apply(new CopiedResponse<>(fetched, request, ""));
    BodyPublishers.ofByteArray(fetched.body()).subscribe(new SingleBuffers(reader));
    return new CopiedResponse<>(fetched, request, await(reader.getBody()));
  }

  private static HttpRequest.Builder stripped(HttpRequest request) {
    return HttpRequest.newBuilder(request, (name, value) -> !ReservedHeaders.isReserved(name));
  }

  static <V> V await(CompletionStage<V> stage) throws IOException, InterruptedException {
    try {
      return stage.toCompletableFuture().get();
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw cause instanceof IOException failure
          ? failure
          : new IOException(cause.getMessage(), cause);
    }
  }
}
