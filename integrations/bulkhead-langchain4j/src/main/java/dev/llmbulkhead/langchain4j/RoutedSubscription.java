package dev.llmbulkhead.langchain4j;

import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.CompleteResponse;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.RoutedCall;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/**
 * One subscriber's stream, from whichever model serves it. A stream moves only before its first
 * event, so each model is asked for all that the subscriber has ever requested.
 */
final class RoutedSubscription implements Flow.Subscription {
  private final DeployedModels<StreamingChatModel> models;
  private final ChatRequest request;
  private final Caller caller;
  private final Flow.Subscriber<? super ChatModelStreamingEvent> subscriber;
  private final RoutedCall<StreamingChatModel> call;
  private volatile boolean cancelled;

  // Guarded by this.
  private long requested;
  private Flow.@Nullable Subscription upstream;

  RoutedSubscription(
      DeployedModels<StreamingChatModel> models,
      ChatRequest request,
      Caller caller,
      Flow.Subscriber<? super ChatModelStreamingEvent> subscriber) {
    this.models = models;
    this.request = request;
    this.caller = caller;
    this.subscriber = subscriber;
    this.call = models.newCall(request, caller);
  }

  void start() {
    subscriber.onSubscribe(this);
    if (cancelled) {
      return;
    }
    var unused =
        call.runAsync(this::subscribeTo)
            .whenComplete(
                (done, failure) -> {
                  if (cancelled) {
                    return;
                  }
                  if (failure == null) {
                    subscriber.onComplete();
                  } else {
                    subscriber.onError(failure);
                  }
                });
  }

  private CompletableFuture<Boolean> subscribeTo(StreamingChatModel model) {
    var relay = new Relay();
    model.chat(models.requestFor(model, request)).subscribe(relay);
    return relay.end;
  }

  @Override
  public void request(long count) {
    if (count <= 0) {
      cancel();
      subscriber.onError(new IllegalArgumentException("A request must be for at least one event"));
      return;
    }
    Flow.Subscription current;
    synchronized (this) {
      requested += Math.min(count, Long.MAX_VALUE - requested);
      current = upstream;
    }
    if (current != null) {
      current.request(count);
    }
  }

  @Override
  public void cancel() {
    cancelled = true;
    call.close();
  }

  private synchronized long switchTo(Flow.Subscription next) {
    upstream = next;
    return requested;
  }

  private final class Relay implements Flow.Subscriber<ChatModelStreamingEvent> {
    final CompletableFuture<Boolean> end = new CompletableFuture<>();

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
      var unused =
          end.whenComplete(
              (done, failure) -> {
                if (cancelled) {
                  subscription.cancel();
                }
              });
      long owed = switchTo(subscription);
      if (owed > 0) {
        subscription.request(owed);
      }
    }

    @Override
    public void onNext(ChatModelStreamingEvent event) {
      if (event instanceof CompleteResponse complete) {
        models.expectAnswers(complete.chatResponse(), caller);
      }
      subscriber.onNext(event);
    }

    @Override
    public void onError(Throwable failure) {
      end.completeExceptionally(failure);
    }

    @Override
    public void onComplete() {
      end.complete(true);
    }
  }
}
