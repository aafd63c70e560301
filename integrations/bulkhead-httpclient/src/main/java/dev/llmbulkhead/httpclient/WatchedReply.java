package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.adapter.Attempt;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Shows a reply to its attempt on the way to the caller's own handler. That runs as the caller, so
 * that a request which it makes, such as the next round of a tool loop, has the same tenant.
 */
final class WatchedReply<T> implements BodyHandler<T> {
  private final BodyHandler<T> handler;
  private final Attempt attempt;
  private final CompletableFuture<Boolean> cutOff = new CompletableFuture<>();
  private volatile boolean begun;
  private volatile boolean over;

  WatchedReply(BodyHandler<T> handler, Attempt attempt) {
    this.handler = handler;
    this.attempt = attempt;
  }

  /** Stops the body and fails its reader, now or as soon as it begins. */
  void cutOff() {
    if (!over) {
      cutOff.complete(true);
    }
  }

  /**
   * Stops an exchange wherever it stands. The JDK is told only before the reply has begun: it pools
   * a connection before it counts the exchange as ended, and a cancel in between closes that
   * connection under the next request.
   */
  void cancel(CompletableFuture<?> exchange) {
    cutOff();
    if (!begun) {
      exchange.cancel(true);
    }
  }

  @Override
  public BodySubscriber<T> apply(ResponseInfo head) {
    begun = true;
    attempt.opened(head.statusCode(), head.headers().map());
    return new Body(handler.apply(head));
  }

  /** Its signals take turns, because a cut-off comes from a thread of its own. */
  private final class Body implements BodySubscriber<T> {
    private final BodySubscriber<T> reader;
    private final ReentrantLock turn = new ReentrantLock();
    private boolean ended;

    Body(BodySubscriber<T> reader) {
      this.reader = reader;
    }

    @Override
    public CompletionStage<T> getBody() {
      return reader.getBody().thenApply(LazyBodies::forTheJdk);
    }

    @Override
    public void onSubscribe(Flow.Subscription source) {
      var subscription = new Subscription(source);
      if (cutOff.isDone()) {
        subscription.cancel();
      }
      signal(() -> reader.onSubscribe(subscription), false);
      var unused =
          cutOff
              .thenRun(subscription::cancel)
              .thenRunAsync(() -> onError(attempt.cutOffCause()), Thread::startVirtualThread);
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
      buffers.forEach(attempt::accept);
      signal(() -> reader.onNext(buffers), false);
    }

    @Override
    public void onError(Throwable failure) {
      attempt.close();
      // The JDK answers a cut-off with an error of its own, which would hide the reason.
      signal(() -> reader.onError(cutOff.isDone() ? attempt.cutOffCause() : failure), true);
    }

    @Override
    public void onComplete() {
      over = true;
      attempt.end();
      signal(reader::onComplete, true);
    }

    private void signal(Runnable signal, boolean last) {
      turn.lock();
      try {
        if (!ended) {
          ended = last;
          attempt.caller().run(signal);
        }
      } catch (Throwable thrown) {
        attempt.close();
        throw thrown;
      } finally {
        turn.unlock();
      }
    }
  }

  private final class Subscription implements Flow.Subscription {
    private final Flow.Subscription source;

    Subscription(Flow.Subscription source) {
      this.source = source;
    }

    @Override
    public void request(long count) {
      source.request(count);
    }

    @Override
    public void cancel() {
      over = true;
      try (attempt) {
        source.cancel();
      }
    }
  }
}
