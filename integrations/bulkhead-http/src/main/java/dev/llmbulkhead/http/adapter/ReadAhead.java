package dev.llmbulkhead.http.adapter;

import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Reads a pushed body for as long as its attempt {@linkplain Attempt#holdsBack holds it back}, and
 * later publishes all of it to one subscriber. Subscribe it to a body that the attempt is shown.
 *
 * @param <T> a piece of the body, which must stay valid while it is kept
 */
public final class ReadAhead<T> implements Flow.Processor<T, T>, Flow.Subscription {
  private final Attempt attempt;
  private final CompletableFuture<Boolean> ready = new CompletableFuture<>();
  private final Queue<T> pieces = new ConcurrentLinkedQueue<>();
  private final AtomicLong demand = new AtomicLong();

  /** How often {@link #drain} has been called for. Only the call that finds none does the work. */
  private final AtomicInteger drains = new AtomicInteger();

  private volatile Flow.@Nullable Subscription source;
  private volatile Flow.@Nullable Subscriber<? super T> reader;
  private volatile @Nullable Throwable failure;
  private volatile boolean asked;
  private volatile boolean ended;
  private volatile boolean cancelled;

  /** Makes the reader of one attempt's body. */
  public ReadAhead(Attempt attempt) {
    this.attempt = attempt;
  }

  /** Returns a future that completes normally once enough has been read, or the body has ended. */
  public CompletableFuture<Boolean> ready() {
    return ready;
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    source = subscription;
    drain();
  }

  @Override
  public void onNext(T piece) {
    pieces.add(piece);
    if (!attempt.holdsBack()) {
      ready.complete(true);
    }
    asked = false;
    drain();
  }

  @Override
  public void onError(Throwable cause) {
    attempt.fail(cause);
    failure = cause;
    onComplete();
  }

  @Override
  public void onComplete() {
    ended = true;
    ready.complete(true);
    drain();
  }

  @Override
  public void subscribe(Flow.Subscriber<? super T> subscriber) {
    attempt.caller().run(() -> subscriber.onSubscribe(this));
    reader = subscriber;
    drain();
  }

  @Override
  public void request(long count) {
    if (count <= 0) {
      pieces.clear();
      stopSource();
      onError(new IllegalArgumentException("non-positive subscription request: " + count));
      return;
    }
    demand.accumulateAndGet(count, (one, other) -> one + other < 0 ? Long.MAX_VALUE : one + other);
    drain();
  }

  @Override
  public void cancel() {
    cancelled = true;
    stopSource();
  }

  private void stopSource() {
    Flow.Subscription from = source;
    // The JDK may have given the connection of a body that has ended to another request.
    if (from != null && !ended) {
      from.cancel();
    }
  }

  private void drain() {
    for (int due = drains.getAndIncrement() == 0 ? 1 : 0; due > 0; due = drains.addAndGet(-due)) {
      Flow.Subscriber<? super T> to = reader;
      if (to != null) {
        attempt.caller().run(() -> publish(to));
      }
      Flow.Subscription from = source;
      boolean wanted = !ready.isDone() || (to != null && demand.get() > 0 && pieces.isEmpty());
      if (wanted && from != null && !asked && !ended && !cancelled) {
        asked = true;
        from.request(1);
      }
    }
  }

  private void publish(Flow.Subscriber<? super T> to) {
    try {
      while (!cancelled && demand.get() > 0 && !pieces.isEmpty()) {
        demand.decrementAndGet();
        to.onNext(pieces.remove());
      }
    } catch (RuntimeException e) {
      cancel();
      to.onError(e);
    }
    if (!cancelled && ended && pieces.isEmpty()) {
      cancelled = true;
      Throwable cause = failure;
      if (cause == null) {
        to.onComplete();
      } else {
        to.onError(cause);
      }
    }
  }
}
