package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.adapter.Attempt;
import java.nio.ByteBuffer;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.http.async.SdkAsyncHttpResponseHandler;

/** Shows a reply to its attempt before the SDK sees it, and ends that however the reply ends. */
final class WatchedReply implements SdkAsyncHttpResponseHandler {
  private final SdkAsyncHttpResponseHandler next;
  private final Attempt attempt;

  WatchedReply(SdkAsyncHttpResponseHandler next, Attempt attempt) {
    this.next = next;
    this.attempt = attempt;
  }

  @Override
  public void onHeaders(SdkHttpResponse head) {
    attempt.opened(head.statusCode(), head.headers());
    next.onHeaders(head);
  }

  @Override
  public void onStream(Publisher<ByteBuffer> body) {
    next.onStream(reader -> body.subscribe(new WatchedBody(reader)));
  }

  @Override
  public void onError(Throwable failure) {
    attempt.fail(failure);
    next.onError(failure);
  }

  private final class WatchedBody implements Subscriber<ByteBuffer> {
    private final Subscriber<? super ByteBuffer> reader;

    WatchedBody(Subscriber<? super ByteBuffer> reader) {
      this.reader = reader;
    }

    @Override
    public void onSubscribe(Subscription subscription) {
      reader.onSubscribe(
          new Subscription() {
            @Override
            public void request(long count) {
              subscription.request(count);
            }

            @Override
            public void cancel() {
              try (attempt) {
                subscription.cancel();
              }
            }
          });
    }

    @Override
    public void onNext(ByteBuffer bytes) {
      attempt.accept(bytes);
      reader.onNext(bytes);
    }

    @Override
    public void onError(Throwable failure) {
      attempt.close();
      reader.onError(failure);
    }

    @Override
    public void onComplete() {
      attempt.end();
      reader.onComplete();
    }
  }
}
