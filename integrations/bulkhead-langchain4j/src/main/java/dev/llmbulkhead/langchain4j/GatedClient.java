package dev.llmbulkhead.langchain4j;

import dev.langchain4j.exception.NonRetriableException;
import dev.langchain4j.http.client.HttpClient;
import dev.langchain4j.http.client.HttpRequest;
import dev.langchain4j.http.client.SuccessfulHttpResponse;
import dev.langchain4j.http.client.sse.HttpStreamingEvent;
import dev.langchain4j.http.client.sse.ServerSentEventListener;
import dev.langchain4j.http.client.sse.ServerSentEventParser;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.Caller;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/**
 * Keeps LangChain4j from retrying what the bulkhead has turned down, and keeps track of the caller
 * where LangChain4j changes threads. Streams are never retried, so their failures stay as they are.
 */
final class GatedClient implements HttpClient, Closeable {
  private final JdkClients clients;
  private final Retries retries = new Retries();

  GatedClient(JdkClients clients) {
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
  public CompletableFuture<SuccessfulHttpResponse> executeAsync(HttpRequest request) {
    Caller caller = retries.callerOf(request);
    CompletableFuture<SuccessfulHttpResponse> sent =
        caller.call(() -> clients.forUrl(request.url()).executeAsync(request));
    var result = new CompletableFuture<SuccessfulHttpResponse>();
    var _ =
        sent.whenComplete(
            (reply, failure) -> {
              if (failure == null) {
                result.complete(reply);
              } else if (isFinal(failure)) {
                result.completeExceptionally(
                    new NonRetriableException(failure.getMessage(), failure));
              } else {
                retries.expect(request, caller);
                result.completeExceptionally(failure);
              }
            });
    var _ = result.whenComplete((_, _) -> sent.cancel(true));
    return result;
  }

  @Override
  public void execute(
      HttpRequest request, ServerSentEventParser parser, ServerSentEventListener listener) {
    clients.forUrl(request.url()).execute(request, parser, listener);
  }

  @Override
  public Flow.Publisher<HttpStreamingEvent> stream(
      HttpRequest request, ServerSentEventParser parser) {
    Caller caller = Caller.current();
    Flow.Publisher<HttpStreamingEvent> events =
        clients.forUrl(request.url()).stream(request, parser);
    return subscriber -> caller.run(() -> events.subscribe(subscriber));
  }

  @Override
  public void close() throws IOException {
    clients.close();
  }

  /** A refusal, a cancel, or a reserved header or class that is wrong. */
  private static boolean isFinal(Throwable failure) {
    return failure instanceof BulkheadRejectedException
        || failure instanceof CancellationException
        || failure instanceof IllegalArgumentException;
  }
}
