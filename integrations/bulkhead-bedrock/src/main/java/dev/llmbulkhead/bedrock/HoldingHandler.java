package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.ReadAhead;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.FlowAdapters;
import org.reactivestreams.Publisher;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.http.async.SdkAsyncHttpResponseHandler;

/** Keeps a reply, or a failure before one, from the SDK while its attempt may be replaced. */
final class HoldingHandler implements SdkAsyncHttpResponseHandler {
  private final SdkAsyncHttpResponseHandler sdk;
  private final Attempt attempt;
  private final ReadAhead<ByteBuffer> body;
  private final CompletableFuture<Boolean> ready = new CompletableFuture<>();
  private volatile @Nullable SdkHttpResponse heldHead;
  private volatile boolean passing;

  HoldingHandler(SdkAsyncHttpResponseHandler sdk, Attempt attempt) {
    this.sdk = sdk;
    this.attempt = attempt;
    this.body = new ReadAhead<>(attempt);
    var unused = body.ready().thenAccept(ready::complete);
  }

  /** Returns a future that completes once a reply that is held back can be judged. */
  CompletableFuture<Boolean> ready() {
    return ready;
  }

  /** Gives the SDK what has been held back, if anything, and all that follows. */
  void deliver() {
    SdkHttpResponse head = heldHead;
    if (head != null) {
      sdk.onHeaders(head);
      sdk.onStream(FlowAdapters.toPublisher(body));
      passing = true;
    }
  }

  @Override
  public void onHeaders(SdkHttpResponse head) {
    if (attempt.holdsBack()) {
      heldHead = head;
    } else {
      passing = true;
      sdk.onHeaders(head);
    }
  }

  @Override
  public void onStream(Publisher<ByteBuffer> stream) {
    if (heldHead == null) {
      sdk.onStream(stream);
    } else {
      stream.subscribe(FlowAdapters.toSubscriber(body));
    }
  }

  @Override
  public void onError(Throwable failure) {
    if (passing) {
      sdk.onError(failure);
    }
    ready.completeExceptionally(failure);
  }
}
