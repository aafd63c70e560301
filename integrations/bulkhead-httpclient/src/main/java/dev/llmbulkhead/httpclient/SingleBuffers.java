package dev.llmbulkhead.httpclient;

import java.net.http.HttpResponse.BodySubscriber;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Lets a reader of replies, which takes lists of buffers, read from a request's publisher. */
final class SingleBuffers implements Flow.Subscriber<ByteBuffer> {
  private final BodySubscriber<?> reader;
  private volatile Flow.@Nullable Subscription subscription;

  SingleBuffers(BodySubscriber<?> reader) {
    this.reader = reader;
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    this.subscription = subscription;
    reader.onSubscribe(subscription);
  }

  @Override
  public void onNext(ByteBuffer buffer) {
    try {
      reader.onNext(List.of(buffer));
    } catch (RuntimeException e) {
      Flow.Subscription source = subscription;
      if (source != null) {
        source.cancel();
      }
      reader.onError(e);
    }
  }

  @Override
  public void onError(Throwable failure) {
    reader.onError(failure);
  }

  @Override
  public void onComplete() {
    reader.onComplete();
  }
}
