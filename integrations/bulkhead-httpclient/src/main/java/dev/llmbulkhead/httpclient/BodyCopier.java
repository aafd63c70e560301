package dev.llmbulkhead.httpclient;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.http.adapter.Payload;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/** Reads a request's body into a payload, without ever blocking the thread that asks for it. */
final class BodyCopier implements Flow.Subscriber<ByteBuffer> {
  /** Of strings and arrays. Any other publisher may read a file or a stream as it is subscribed. */
  private static final Class<?> IN_MEMORY = BodyPublishers.ofByteArray(new byte[0]).getClass();

  private static final String OF_FILE = "jdk.internal.net.http.RequestPublishers$FilePublisher";

  private final Payload payload;
  private final CompletableFuture<Payload> copied = new CompletableFuture<>();

  private BodyCopier(Payload payload) {
    this.payload = payload;
  }

  /**
   * Starts to read, for as long as the request's timeout allows. Cancelling the future stops it.
   */
  static CompletableFuture<Payload> copy(HttpRequest request, BodyPublisher body, Payload payload) {
    var copier = new BodyCopier(payload);
    if (IN_MEMORY.isInstance(body)) {
      copier.read(body);
    } else {
      request.timeout().ifPresent(copier::giveUpAfter);
      Thread.startVirtualThread(() -> copier.read(body));
    }
    return copier.copied;
  }

  /** Any other publisher may work only once. A pipe in the file system has no length. */
  static boolean isRepeatable(BodyPublisher body) {
    return IN_MEMORY.isInstance(body)
        || (body.getClass().getName().equals(OF_FILE) && body.contentLength() > 0);
  }

  /** Returns a publisher of the copy that is framed, and checked, as {@code body} would be. */
  static BodyPublisher inPlaceOf(BodyPublisher body, Payload payload) {
    BodyPublisher copy = BodyPublishers.ofByteArrays(payload.copy());
    long declared = body.contentLength();
    if (declared < 0) {
      return BodyPublishers.fromPublisher(copy);
    }
    return declared == 0 ? BodyPublishers.noBody() : BodyPublishers.fromPublisher(copy, declared);
  }

  private void read(BodyPublisher body) {
    try {
      body.subscribe(this);
    } catch (Throwable thrown) {
      onError(thrown);
    }
  }

  private void giveUpAfter(Duration timeout) {
    var timer = new CompletableFuture<Boolean>();
    var unusedExpiry =
        timer
            .completeOnTimeout(true, NANOSECONDS.convert(timeout), NANOSECONDS)
            .thenRunAsync(
                () -> onError(new HttpTimeoutException("request timed out")),
                Thread::startVirtualThread);
    var unused = copied.whenComplete((result, failure) -> timer.cancel(false));
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    var unused =
        copied.whenComplete(
            (result, failure) -> {
              if (failure != null) {
                subscription.cancel();
              }
            });
    subscription.request(Long.MAX_VALUE);
  }

  @Override
  public void onNext(ByteBuffer bytes) {
    try {
      if (!copied.isDone()) {
        payload.write(bytes);
      }
    } catch (IllegalArgumentException tooLarge) {
      onError(tooLarge);
    }
  }

  @Override
  public void onError(Throwable failure) {
    copied.completeExceptionally(failure);
  }

  @Override
  public void onComplete() {
    copied.complete(payload);
  }
}
