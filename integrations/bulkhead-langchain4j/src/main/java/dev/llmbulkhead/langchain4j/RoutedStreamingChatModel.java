package dev.llmbulkhead.langchain4j;

import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.chat.ChatRequestOptions;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.llmbulkhead.http.Caller;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** The streaming counterpart of {@link RoutedChatModel}. */
final class RoutedStreamingChatModel implements StreamingChatModel {
  private interface Chat {
    void start(StreamingChatModel model, ChatRequest request, StreamingChatResponseHandler handler);
  }

  private final DeployedModels<StreamingChatModel> models;

  RoutedStreamingChatModel(DeployedModels<StreamingChatModel> models) {
    this.models = models;
  }

  @Override
  public void chat(ChatRequest request, StreamingChatResponseHandler handler) {
    stream(request, handler, StreamingChatModel::chat);
  }

  @Override
  public void chat(
      ChatRequest request, ChatRequestOptions options, StreamingChatResponseHandler handler) {
    stream(request, handler, (model, own, relay) -> model.chat(own, options, relay));
  }

  @Override
  public void doChat(ChatRequest request, StreamingChatResponseHandler handler) {
    chat(request, handler);
  }

  @Override
  public Flow.Publisher<ChatModelStreamingEvent> chat(ChatRequest request) {
    Caller caller = models.callerOf(request);
    return subscriber -> new RoutedSubscription(models, request, caller, subscriber).start();
  }

  @Override
  public Flow.Publisher<ChatModelStreamingEvent> doChat(ChatRequest request) {
    return chat(request);
  }

  @Override
  public Set<Capability> supportedCapabilities() {
    return models.common(StreamingChatModel::supportedCapabilities);
  }

  private void stream(ChatRequest request, StreamingChatResponseHandler handler, Chat chat) {
    Caller caller = models.callerOf(request);
    var unused =
        models
            .newCall(request, caller)
            .runAsync(
                model -> {
                  var end = new CompletableFuture<ChatResponse>();
                  chat.start(model, models.requestFor(model, request), endingIn(end, handler));
                  return end;
                })
            .whenComplete((reply, failure) -> end(handler, caller, reply, failure));
  }

  /** As in LangChain4j's own models, a handler hears of what it throws at the end. */
  private void end(
      StreamingChatResponseHandler handler,
      Caller caller,
      ChatResponse reply,
      @Nullable Throwable failure) {
    if (failure != null) {
      handler.onError(failure);
      return;
    }
    try {
      models.expectAnswers(reply, caller);
      handler.onCompleteResponse(reply);
    } catch (RuntimeException e) {
      handler.onError(e);
    }
  }

  /** A proxy also passes on the kinds of event that later releases add. */
  private static StreamingChatResponseHandler endingIn(
      CompletableFuture<ChatResponse> end, StreamingChatResponseHandler handler) {
    return (StreamingChatResponseHandler)
        Proxy.newProxyInstance(
            StreamingChatResponseHandler.class.getClassLoader(),
            new Class<?>[] {StreamingChatResponseHandler.class},
            (proxy, method, arguments) -> {
              try {
                return switch (method.getName()) {
                  case "onCompleteResponse" -> end.complete((ChatResponse) arguments[0]);
                  case "onError" -> end.completeExceptionally((Throwable) arguments[0]);
                  default -> method.invoke(handler, arguments);
                };
              } catch (InvocationTargetException e) {
                throw Objects.requireNonNullElse(e.getCause(), e);
              }
            });
  }
}
