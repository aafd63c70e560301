package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.ReadAhead;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Keeps a reply from the caller's own handler while its attempt holds it back. */
final class HoldingHandler<T> implements BodyHandler<T> {
  private final BodyHandler<T> handler;
  private final Attempt attempt;
  private volatile @Nullable Held<T> held;

  HoldingHandler(BodyHandler<T> handler, Attempt attempt) {
    this.handler = handler;
    this.attempt = attempt;
  }

  @Override
  public BodySubscriber<T> apply(ResponseInfo head) {
    if (!attempt.holdsBack()) {
      return handler.apply(head);
    }
    var start = new Held<T>(head, new ReadAhead<>(attempt));
    held = start;
    return start;
  }

  /** Returns {@code reply} with the body that the caller's handler makes. */
  HttpResponse<T> deliver(HttpResponse<T> reply) throws IOException, InterruptedException {
    Held<T> start = held;
    if (start == null) {
      return reply;
    }
    BodySubscriber<T> reader = handler.apply(start.head);
    start.body.subscribe(reader);
    T body = LazyBodies.forTheJdk(JdkTransport.await(reader.getBody()));
    return LazyBodies.closedIfDropped(
        new CopiedResponse<>(reply, reply.request(), body), start.body::cancel);
  }

  private record Held<T>(ResponseInfo head, ReadAhead<List<ByteBuffer>> body)
      implements BodySubscriber<T> {
    @Override
    @SuppressWarnings("NullAway") // Nobody sees this body, and the JDK takes null for one.
    public CompletionStage<T> getBody() {
      return body.ready().thenApply(ready -> null);
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      body.onSubscribe(subscription);
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
      body.onNext(buffers);
    }

    @Override
    public void onError(Throwable failure) {
      body.onError(failure);
    }

    @Override
    public void onComplete() {
      body.onComplete();
    }
  }
}
