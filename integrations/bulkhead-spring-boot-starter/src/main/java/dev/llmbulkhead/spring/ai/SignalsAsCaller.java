package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.Caller;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxOperator;
import reactor.util.context.Context;

/**
 * Runs a stream's subscriber as a caller, on whichever thread a signal comes. So a call that {@code
 * onErrorResume}, {@code concatWith} or {@code flatMap} begins there has that caller.
 *
 * @param <T> the stream's items
 */
public final class SignalsAsCaller<T> extends FluxOperator<T, T> {
  private final Caller caller;
  private final Caller afterError;

  /** Wraps {@code source}, whose error is passed on as {@code afterError}. */
  public SignalsAsCaller(Flux<T> source, Caller caller, Caller afterError) {
    super(source);
    this.caller = caller;
    this.afterError = afterError;
  }

  @Override
  public void subscribe(CoreSubscriber<? super T> subscriber) {
    source.subscribe(new Relay(subscriber));
  }

  /** It is the subscription too, or the subscriber might fuse with the source and pass it by. */
  private final class Relay implements CoreSubscriber<T>, Subscription {
    private final CoreSubscriber<? super T> subscriber;
    private volatile @Nullable Subscription upstream;

    Relay(CoreSubscriber<? super T> subscriber) {
      this.subscriber = subscriber;
    }

    @Override
    public Context currentContext() {
      return subscriber.currentContext();
    }

    @Override
    public void onSubscribe(Subscription subscription) {
      upstream = subscription;
      subscriber.onSubscribe(this);
    }

    @Override
    public void onNext(T item) {
      caller.run(() -> subscriber.onNext(item));
    }

    @Override
    public void onError(Throwable error) {
      afterError.run(() -> subscriber.onError(error));
    }

    @Override
    public void onComplete() {
      caller.run(subscriber::onComplete);
    }

    @Override
    public void request(long count) {
      Objects.requireNonNull(upstream).request(count);
    }

    @Override
    public void cancel() {
      Objects.requireNonNull(upstream).cancel();
    }
  }
}
