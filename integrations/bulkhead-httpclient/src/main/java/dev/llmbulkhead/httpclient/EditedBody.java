package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.http.adapter.BodyEdit;
import java.net.http.HttpRequest.BodyPublisher;
import java.nio.ByteBuffer;
import java.util.concurrent.Flow;
import java.util.function.UnaryOperator;

/** A request's body that is edited as it is sent. */
record EditedBody(BodyPublisher original, BodyEdit edit) implements BodyPublisher {
  @Override
  public long contentLength() {
    return edit.length();
  }

  @Override
  public void subscribe(Flow.Subscriber<? super ByteBuffer> next) {
    UnaryOperator<ByteBuffer> pass = edit.newPass();
    original.subscribe(
        new Flow.Subscriber<>() {
          @Override
          public void onSubscribe(Flow.Subscription subscription) {
            next.onSubscribe(subscription);
          }

          @Override
          public void onNext(ByteBuffer piece) {
            next.onNext(pass.apply(piece));
          }

          @Override
          public void onError(Throwable failure) {
            next.onError(failure);
          }

          @Override
          public void onComplete() {
            next.onComplete();
          }
        });
  }
}
