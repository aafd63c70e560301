package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.Attempt;
import java.io.IOException;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;

/**
 * Shows a reply to its attempt on the way to the caller's own handler. That runs as the caller, so
 * that a request which it makes, such as the next round of a tool loop, has the same tenant.
 */
final class WatchedReply<T> implements BodyHandler<T> {
  private final BodyHandler<T> handler;
  private final Attempt attempt;
  private final Caller caller;
  private final CompletableFuture<Boolean> cutOff = new CompletableFuture<>();

  WatchedReply(BodyHandler<T> handler, Attempt attempt, Caller caller) {
    this.handler = handler;
    this.attempt = attempt;
    this.caller = caller;
  }

  /** Stops the body and fails its reader, now or as soon as it begins. */
  void cutOff() {
    cutOff.complete(true);
  }

  @Override
  public BodySubscriber<T> apply(ResponseInfo head) {
    attempt.opened(head.statusCode(), head.headers().map());
    return new Body(handler.apply(head));
  }

  /** Its signals are synchronized because a cut-off comes from a thread of its own. */
  private final class Body implements BodySubscriber<T> {
    private final BodySubscriber<T> reader;
    private boolean ended;

    Body(BodySubscriber<T> reader) {
      this.reader = reader;
    }

    @Override
    public CompletionStage<T> getBody() {
      return reader.getBody();
    }

    @Override
    public synchronized void onSubscribe(Flow.Subscription source) {
      var subscription = new Subscription(source, attempt);
      var _ =
          cutOff
              .thenRun(subscription::cancel)
              .thenRunAsync(
                  () -> onError(new IOException("The call was cancelled")),
                  Thread::startVirtualThread);
      signal(() -> reader.onSubscribe(subscription));
    }

    @Override
    public synchronized void onNext(List<ByteBuffer> buffers) {
      buffers.forEach(attempt::accept);
      signal(() -> reader.onNext(buffers));
    }

    @Override
    public synchronized void onError(Throwable failure) {
      attempt.close();
      signal(() -> reader.onError(failure));
      ended = true;
    }

    @Override
    public synchronized void onComplete() {
      attempt.end();
      signal(reader::onComplete);
      ended = true;
    }

    private void signal(Runnable signal) {
      try {
        if (!ended) {
          caller.run(signal);
        }
      } catch (Throwable thrown) {
        attempt.close();
        throw thrown;
      }
    }
  }

  private record Subscription(Flow.Subscription source, Attempt attempt)
      implements Flow.Subscription {
    @Override
    public void request(long count) {
      source.request(count);
    }

    @Override
    public void cancel() {
      try (attempt) {
        source.cancel();
      }
    }
  }
}
