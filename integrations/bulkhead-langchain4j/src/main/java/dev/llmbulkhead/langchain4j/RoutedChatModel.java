package dev.llmbulkhead.langchain4j;

import dev.langchain4j.exception.NonRetriableException;
import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.ChatRequestOptions;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/**
 * Gives each request to the model of its deployment. It overrides {@code chat}, whose default would
 * drop a provider's own parameters. What older releases have must use nothing newer.
 */
final class RoutedChatModel implements ChatModel {
  private final DeployedModels<ChatModel> models;

  RoutedChatModel(DeployedModels<ChatModel> models) {
    this.models = models;
  }

  @Override
  public ChatResponse chat(ChatRequest request) {
    return call(request, ChatModel::chat);
  }

  @Override
  public ChatResponse chat(ChatRequest request, ChatRequestOptions options) {
    return call(request, (model, own) -> model.chat(own, options));
  }

  @Override
  public ChatResponse doChat(ChatRequest request) {
    return chat(request);
  }

  @Override
  public CompletableFuture<ChatResponse> chatAsync(
      ChatRequest request, ChatRequestOptions options) {
    Caller caller = models.callerOf(request);
    CompletableFuture<ChatResponse> reply =
        models
            .newCall(request, caller)
            .runAsync(model -> model.chatAsync(models.requestFor(model, request), options));
    var noted = new CompletableFuture<ChatResponse>();
    var unused =
        reply.whenComplete(
            (response, failure) -> {
              if (failure == null) {
                models.expectAnswers(response, caller);
                noted.complete(response);
              } else {
                noted.completeExceptionally(
                    failure instanceof BulkheadRejectedException refusal
                        ? notToRetry(refusal)
                        : failure);
              }
            });
    return ReplyFuture.following(noted, caller, () -> reply.cancel(true));
  }

  @Override
  public CompletableFuture<ChatResponse> doChatAsync(ChatRequest request) {
    return chatAsync(request);
  }

  @Override
  public Set<Capability> supportedCapabilities() {
    return models.common(ChatModel::supportedCapabilities);
  }

  private ChatResponse call(
      ChatRequest request, BiFunction<ChatModel, ChatRequest, ChatResponse> chat) {
    try {
      return models
          .newCall(request, models.callerOf(request))
          .run(model -> chat.apply(model, models.requestFor(model, request)));
    } catch (BulkheadRejectedException e) {
      throw notToRetry(e);
    }
  }

  private static RuntimeException notToRetry(BulkheadRejectedException refusal) {
    return new NonRetriableException(refusal.getMessage(), refusal);
  }
}
