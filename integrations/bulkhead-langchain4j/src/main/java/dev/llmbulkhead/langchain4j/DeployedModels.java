package dev.llmbulkhead.langchain4j;

import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RoutedCall;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * The models of a bulkhead's deployments, blocking or streaming.
 *
 * @param <M> their type
 */
final class DeployedModels<M> {
  private final LlmBulkhead bulkhead;
  private final HttpBulkhead settings;
  private final Map<String, ? extends M> models;
  private final Function<M, ChatRequestParameters> defaults;
  private final FollowUps followUps = new FollowUps();

  DeployedModels(
      LlmBulkhead bulkhead,
      Map<String, ? extends M> models,
      Function<M, ChatRequestParameters> defaults) {
    Set<String> deployments = bulkhead.limits().deployments().keySet();
    if (models.isEmpty() || !deployments.containsAll(models.keySet())) {
      throw new IllegalArgumentException(
          "models has %s, but must have some of the bulkhead's deployments %s, and no others"
              .formatted(models.keySet(), deployments));
    }
    this.bulkhead = bulkhead;
    this.settings = HttpBulkhead.of(bulkhead);
    this.models = models;
    this.defaults = defaults;
  }

  /** Returns this thread's caller, or else the one whose tool calls the request answers. */
  Caller callerOf(ChatRequest request) {
    Caller ofThread = Caller.current();
    Caller asker = null;
    for (var message : request.messages().reversed()) {
      if (!(message instanceof ToolExecutionResultMessage result)) {
        break;
      }
      asker = asker != null || result.id() == null ? asker : followUps.askerOf(result.id());
    }
    return asker != null && ofThread.context().isEmpty() ? asker : ofThread;
  }

  /** Notes a reply whose tools LangChain4j may run on its own threads. */
  void expectAnswers(ChatResponse reply, Caller caller) {
    reply.aiMessage().toolExecutionRequests().stream()
        .filter(call -> call.id() != null)
        .findFirst()
        .ifPresent(call -> followUps.expectAnswerTo(call.id(), caller));
  }

  RoutedCall<M> newCall(ChatRequest request, Caller caller) {
    var described = ChatRequests.describe(request, models.values().stream().map(defaults));
    return new RoutedCall<>(settings, bulkhead, models, described, caller);
  }

  ChatRequest requestFor(M model, ChatRequest request) {
    return ChatRequests.forModel(request, defaults.apply(model));
  }

  /** Returns what every model can do, since a call may go to any. */
  Set<Capability> common(Function<M, Set<Capability>> capabilities) {
    Set<Capability> common = EnumSet.allOf(Capability.class);
    models.values().forEach(model -> common.retainAll(capabilities.apply(model)));
    return common;
  }
}
