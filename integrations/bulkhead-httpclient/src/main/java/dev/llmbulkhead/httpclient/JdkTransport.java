package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.http.adapter.Attempt;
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
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.PushPromiseHandler;
import java.util.Objects;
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
  private final Caller caller = Caller.current();
  private volatile HttpRequest request;

  JdkTransport(
      HttpClient client,
      HttpRequest request,
      BodyHandler<T> handler,
      @Nullable PushPromiseHandler<T> pushes) {
    this.client = client;
    this.head = new RequestHead(request.method(), request.uri(), request.headers().map());
    this.handler = Objects.requireNonNull(handler, "handler");
    this.pushes = pushes;
    this.request = head.reservedNames().isEmpty() ? request : stripped(request).build();
  }

  @Override
  public RequestHead head() {
    return head;
  }

  @Override
  public Payload readBody() throws IOException, InterruptedException {
    return await(collect(publisher()));
  }

  /** A body of unknown length may come from a stream, which is read by whoever subscribes. */
  @Override
  public CompletableFuture<Payload> readBodyAsync() {
    BodyPublisher body = publisher();
    return body.contentLength() >= 0
        ? collect(body)
        : CompletableFuture.completedFuture(body)
            .thenComposeAsync(this::collect, Thread::startVirtualThread);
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
  public HttpResponse<T> send(Attempt attempt) throws IOException, InterruptedException {
    var watched = new WatchedReply<>(handler, attempt, caller);
    attempt.onCancel(watched::cutOff);
    return client.send(request, watched);
  }

  @Override
  public CompletableFuture<HttpResponse<T>> sendAsync(Attempt attempt) {
    var watched = new WatchedReply<>(handler, attempt, caller);
    CompletableFuture<HttpResponse<T>> inFlight = client.sendAsync(request, watched, pushes);
    attempt.onCancel(
        () -> {
          inFlight.cancel(true);
          watched.cutOff();
        });
    return inFlight;
  }

  @Override
  public HttpResponse<byte[]> fetch(Attempt attempt) throws IOException, InterruptedException {
    return client.send(request, new WatchedReply<>(BodyHandlers.ofByteArray(), attempt, caller));
  }

  @Override
  public HttpResponse<T> replay(HttpResponse<byte[]> fetched)
      throws IOException, InterruptedException {
    BodySubscriber<T> reader = handler.apply(new CopiedResponse<>(fetched, request, ""));
    BodyPublishers.ofByteArray(fetched.body()).subscribe(new SingleBuffers(reader));
    return new CopiedResponse<>(fetched, request, await(reader.getBody()));
  }

  private BodyPublisher publisher() {
    return request.bodyPublisher().orElseGet(BodyPublishers::noBody);
  }

  /** Reads the body, and sends the copy from then on, since a publisher may work only once. */
  private CompletableFuture<Payload> collect(BodyPublisher body) {
    var payload = new Payload(body.contentLength());
    if (!payload.wanted()) {
      return CompletableFuture.completedFuture(payload);
    }
    BodySubscriber<Void> reader =
        BodySubscribers.ofByteArrayConsumer(
            chunk -> chunk.ifPresent(bytes -> payload.write(bytes, 0, bytes.length)));
    body.subscribe(new SingleBuffers(reader));
    return reader
        .getBody()
        .thenApply(
            _ -> {
              BodyPublisher copy = BodyPublishers.ofByteArray(payload.bytes());
              request = stripped(request).method(head.method(), copy).build();
              return payload;
            })
        .toCompletableFuture();
  }

  private static HttpRequest.Builder stripped(HttpRequest request) {
    return HttpRequest.newBuilder(request, (name, _) -> !ReservedHeaders.isReserved(name));
  }

  private static <V> V await(CompletionStage<V> stage) throws IOException, InterruptedException {
    try {
      return stage.toCompletableFuture().get();
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw new IOException(cause.getMessage(), cause);
    }
  }
}
