package dev.llmbulkhead.bedrock;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.async.SdkPublisher;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.http.async.SdkAsyncHttpResponseHandler;
import software.amazon.awssdk.utils.BinaryUtils;
import software.amazon.awssdk.utils.CompletableFutureUtils;

/** Collects a reply for identical calls to share. Once it has ended, it no longer changes. */
@SuppressWarnings("FutureReturnValueIgnored") // The forwarding methods return their argument.
final class WholeReply implements SdkAsyncHttpResponseHandler {
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final ByteArrayOutputStream body = new ByteArrayOutputStream();
  private volatile @Nullable SdkHttpResponse head;

  CompletableFuture<Boolean> ended() {
    return ended;
  }

  void replayTo(SdkAsyncHttpResponseHandler handler) {
    handler.onHeaders(Objects.requireNonNull(head));
    handler.onStream(AsyncRequestBody.fromBytesUnsafe(body.toByteArray()));
  }

  @Override
  public void onHeaders(SdkHttpResponse headers) {
    head = headers;
  }

  @Override
  public void onStream(Publisher<ByteBuffer> stream) {
    CompletableFuture<Void> read =
        SdkPublisher.adapt(stream)
            .subscribe(bytes -> body.writeBytes(BinaryUtils.copyBytesFrom(bytes)));
    CompletableFutureUtils.forwardTransformedResultTo(read, ended, nothing -> true);
  }

  @Override
  public void onError(Throwable failure) {
    ended.completeExceptionally(failure);
  }
}
