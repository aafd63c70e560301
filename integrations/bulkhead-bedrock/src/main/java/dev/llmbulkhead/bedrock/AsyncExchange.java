package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.Attempt;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.HeldReply;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicBoolean;
import org.reactivestreams.Publisher;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.http.async.AsyncExecuteRequest;
import software.amazon.awssdk.http.async.SdkAsyncHttpClient;
import software.amazon.awssdk.http.async.SdkAsyncHttpResponseHandler;
import software.amazon.awssdk.utils.CompletableFutureUtils;

/** One attempt of the asynchronous client. Its reply goes to a handler, so its result is a mark. */
@SuppressWarnings("FutureReturnValueIgnored") // The forwarding methods return their argument.
final class AsyncExchange implements Transport<Boolean, WholeReply, IOException> {
  private final SdkAsyncHttpClient http;
  private final AsyncExecuteRequest given;
  private final SignedRequest request;
  private final SdksHandler sdk;

  AsyncExchange(SdkAsyncHttpClient http, AsyncExecuteRequest given, SignedRequest request) {
    this.http = http;
    this.given = given;
    this.request = request;
    this.sdk = new SdksHandler(given.responseHandler(), new AtomicBoolean());
  }

  /** Tells the SDK of a failure, unless it has heard of one. */
  void fail(Throwable failure) {
    sdk.onError(failure);
  }

  /** Notes that the SDK has given this attempt up, and may have begun the next. */
  void abandon() {
    sdk.failed.set(true);
  }

  @Override
  public RequestHead head() {
    return request.head();
  }

  @Override
  public void readBody(Payload into) throws IOException {
    request.readBody(into);
  }

  @Override
  public Boolean pass() throws IOException {
    return await(passAsync());
  }

  @Override
  public CompletableFuture<Boolean> passAsync() {
    return execute(sdk);
  }

  @Override
  public Boolean send(Attempt attempt) throws IOException {
    return await(sendAsync(attempt));
  }

  @Override
  public CompletableFuture<Boolean> sendAsync(Attempt attempt) {
    return executeWatched(sdk, attempt);
  }

  @Override
  public boolean canRetarget() {
    return request.canRetarget();
  }

  @Override
  public void retarget(Destination destination) {
    request.retarget(destination);
  }

  @Override
  public HeldReply<Boolean, IOException> hold(Attempt attempt) throws IOException {
    return await(holdAsync(attempt));
  }

  @Override
  public CompletableFuture<HeldReply<Boolean, IOException>> holdAsync(Attempt attempt) {
    var holding = new HoldingHandler(sdk, attempt);
    CompletableFuture<Boolean> exchange = executeWatched(holding, attempt);
    CompletableFutureUtils.forwardResultTo(exchange, holding.ready());
    return holding
        .ready()
        .thenApply(
            ready ->
                () -> {
                  holding.deliver();
                  return await(exchange);
                });
  }

  @Override
  public WholeReply fetch(Attempt attempt) throws IOException {
    var reply = new WholeReply();
    CompletableFuture<Boolean> exchange = executeWatched(reply, attempt);
    CompletableFutureUtils.forwardExceptionTo(exchange, reply.ended());
    await(CompletableFutureUtils.forwardExceptionTo(reply.ended(), exchange));
    return reply;
  }

  @Override
  public Boolean replay(WholeReply fetched) {
    fetched.replayTo(sdk);
    return true;
  }

  private CompletableFuture<Boolean> executeWatched(
      SdkAsyncHttpResponseHandler handler, Attempt attempt) {
    var watched = new WatchedReply(handler, attempt);
    CompletableFuture<Boolean> exchange = execute(watched);
    attempt.onCancel(
        () -> {
          IOException cause = attempt.cutOffCause();
          watched.onError(cause);
          exchange.completeExceptionally(cause);
        });
    return exchange;
  }

  /** Failing the returned future aborts the request, as it does for the SDK's own HTTP clients. */
  private CompletableFuture<Boolean> execute(SdkAsyncHttpResponseHandler handler) {
    var done = new CompletableFuture<Boolean>();
    boolean sign = request.needsSigning();
    // This may be the thread that freed the slot, such as an event loop, and signing may block.
    Executor where = sign ? Caller.current().executor(ForkJoinPool.commonPool()) : Runnable::run;
    where.execute(
        () -> {
          try {
            CompletableFuture<Void> sent = http.execute(copy(sign, handler));
            CompletableFutureUtils.forwardExceptionTo(done, sent);
            CompletableFutureUtils.forwardTransformedResultTo(sent, done, nothing -> true);
          } catch (Throwable thrown) {
            done.completeExceptionally(thrown);
          }
        });
    return done;
  }

  private AsyncExecuteRequest copy(boolean sign, SdkAsyncHttpResponseHandler handler) {
    return AsyncExecuteRequest.builder()
        .request(request.toSend(sign))
        .requestContentPublisher(given.requestContentPublisher())
        .responseHandler(handler)
        .fullDuplex(given.fullDuplex())
        .metricCollector(given.metricCollector().orElse(null))
        .httpExecutionAttributes(given.httpExecutionAttributes())
        .build();
  }

  private static <T> T await(CompletableFuture<T> exchange) throws IOException {
    try {
      return exchange.get();
    } catch (InterruptedException e) {
      exchange.cancel(true);
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    } catch (ExecutionException e) {
      // The SDK decides by the cause's type whether to retry.
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      throw new CompletionException(e.getCause());
    }
  }

  /** The SDK's handler serves its next attempt too, so it must not hear of one failure twice. */
  private record SdksHandler(SdkAsyncHttpResponseHandler handler, AtomicBoolean failed)
      implements SdkAsyncHttpResponseHandler {
    @Override
    public void onHeaders(SdkHttpResponse headers) {
      handler.onHeaders(headers);
    }

    @Override
    public void onStream(Publisher<ByteBuffer> body) {
      handler.onStream(body);
    }

    @Override
    public void onError(Throwable failure) {
      if (!failed.getAndSet(true)) {
        handler.onError(failure);
      }
    }
  }
}
