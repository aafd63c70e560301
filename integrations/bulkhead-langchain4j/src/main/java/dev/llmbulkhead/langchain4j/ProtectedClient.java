package dev.llmbulkhead.langchain4j;

import dev.langchain4j.exception.HttpException;
import dev.langchain4j.exception.NonRetriableException;
import dev.langchain4j.http.client.HttpClient;
import dev.langchain4j.http.client.HttpRequest;
import dev.langchain4j.http.client.SuccessfulHttpResponse;
import dev.langchain4j.http.client.sse.HttpStreamingEvent;
import dev.langchain4j.http.client.sse.ServerSentEvent;
import dev.langchain4j.http.client.sse.ServerSentEventListener;
import dev.langchain4j.http.client.sse.ServerSentEventParser;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/**
 * Keeps LangChain4j from retrying what the bulkhead has turned down, and keeps track of the caller
 * where LangChain4j changes threads. Streams are never retried, so their failures stay as they are.
 *
 * <p>Older releases have only the two {@code execute} methods, so those must use nothing newer.
 */
final class ProtectedClient implements HttpClient, Closeable {
  private final HttpBulkhead settings;
  private final JdkClients clients;
  private final FollowUps followUps = new FollowUps();

  ProtectedClient(HttpBulkhead settings, JdkClients clients) {
    this.settings = settings;
    this.clients = clients;
  }

  @Override
  public SuccessfulHttpResponse execute(HttpRequest request) {
    try {
      return clients.forUrl(request.url()).execute(request);
    } catch (RuntimeException e) {
      throw isFinal(e) ? new NonRetriableException(e.getMessage(), e) : e;
    }
  }

  @Override
  public void execute(
      HttpRequest request, ServerSentEventParser parser, ServerSentEventListener listener) {
    clients.forUrl(request.url()).execute(request, parser, listener);
  }

  @Override
  public CompletableFuture<SuccessfulHttpResponse> executeAsync(HttpRequest request) {
    FollowUps.Sender sender = senderOf(request);
    Caller caller = sender.caller();
    CompletableFuture<SuccessfulHttpResponse> sent =
        caller.call(() -> clients.forUrl(request.url()).executeAsync(request));
    var result = new CompletableFuture<SuccessfulHttpResponse>();
    var unused =
        sent.whenComplete(
            (reply, failure) -> {
              if (failure == null) {
                followUps.expectAnswers(reply.body(), caller);
                result.complete(reply);
              } else if (isFinal(failure)) {
                result.completeExceptionally(
                    new NonRetriableException(failure.getMessage(), failure));
              } else {
                if (mayBeRetried(failure)) {
                  followUps.expectRetry(request, sender);
                }
                result.completeExceptionally(failure);
              }
            });
    return ReplyFuture.following(result, caller, () -> sent.cancel(true));
  }

  @Override
  public Flow.Publisher<HttpStreamingEvent> stream(
      HttpRequest request, ServerSentEventParser parser) {
    Caller caller = senderOf(request).caller();
    Flow.Publisher<HttpStreamingEvent> events =
        clients.forUrl(request.url()).stream(request, parser);
    return subscriber ->
        caller.run(() -> events.subscribe(new ToolCallWatcher(subscriber, followUps, caller)));
  }

  @Override
  public void close() throws IOException {
    clients.close();
  }

  private FollowUps.Sender senderOf(HttpRequest request) {
    FollowUps.Sender known = followUps.senderOf(request, Caller.current());
    Caller withFallback = known.caller().<Caller, RuntimeException>call(settings::currentCaller);
    return new FollowUps.Sender(withFallback, known.failures());
  }

  /** A refusal, a cancel, or a reserved header or class that is wrong. */
  private static boolean isFinal(Throwable failure) {
    return failure instanceof BulkheadRejectedException
        || failure instanceof CancellationException
        || failure instanceof IllegalArgumentException;
  }

  private static boolean mayBeRetried(Throwable failure) {
    int status = failure instanceof HttpException reply ? reply.statusCode() : 500;
    return status >= 500 || status == 408 || status == 429;
  }

  private record ToolCallWatcher(
      Flow.Subscriber<? super HttpStreamingEvent> next, FollowUps followUps, Caller caller)
      implements Flow.Subscriber<HttpStreamingEvent> {
    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      next.onSubscribe(subscription);
    }

    @Override
    public void onNext(HttpStreamingEvent event) {
      if (event instanceof ServerSentEvent sent) {
        followUps.expectAnswers(sent.data(), caller);
      }
      next.onNext(event);
    }

    @Override
    public void onError(Throwable failure) {
      next.onError(failure);
    }

    @Override
    public void onComplete() {
      next.onComplete();
    }
  }
}
