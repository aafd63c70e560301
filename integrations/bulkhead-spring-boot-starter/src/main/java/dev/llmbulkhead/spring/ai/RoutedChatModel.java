package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RoutedCall;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/**
 * One chat model in front of several providers'. It shows the options of the most preferred, so an
 * application that was written for that one stays as it is.
 */
public final class RoutedChatModel implements ChatModel {
  private final HttpBulkhead routes;
  private final Map<LlmBulkhead, Map<String, ChatModel>> byBulkhead;
  private final List<ChatModel> all;

  /** Makes one over each bulkhead's models, which are by deployment and in order of preference. */
  public RoutedChatModel(HttpBulkhead routes, Map<LlmBulkhead, Map<String, ChatModel>> byBulkhead) {
    this.routes = routes;
    this.byBulkhead = byBulkhead;
    this.all =
        byBulkhead.values().stream().flatMap(each -> each.values().stream()).distinct().toList();
  }

  @Override
  public ChatOptions getOptions() {
    return PromptOptions.defaultsOf(all.getFirst());
  }

  /** Spring AI 1.1 asks by this name. */
  @Override
  @SuppressWarnings("removal")
  public ChatOptions getDefaultOptions() {
    return getOptions();
  }

  @Override
  public ChatResponse call(Prompt prompt) {
    var options = new PromptOptions(prompt, all);
    RoutedCall<ChatModel> call = newCall(options, Caller.anonymous());
    return call == null
        ? options.owner().call(options.promptFor(options.owner()))
        : call.run(model -> model.call(options.promptFor(model)));
  }

  @Override
  public Flux<ChatResponse> stream(Prompt prompt) {
    var options = new PromptOptions(prompt, all);
    return Flux.deferContextual(
        context -> {
          RoutedCall<ChatModel> call =
              newCall(options, TraceParents.in(context, Callers.in(context)));
          return call == null
              ? options.owner().stream(options.promptFor(options.owner()))
              : Mono.fromFuture(call::admit, true)
                  .thenMany(Flux.defer(() -> turn(call, options)))
                  .doOnComplete(call::succeeded)
                  .doFinally(signal -> call.close());
        });
  }

  private static Flux<ChatResponse> turn(RoutedCall<ChatModel> call, PromptOptions options) {
    Flux<ChatResponse> stream =
        call.withModel(model -> model.stream(options.promptFor(model)))
            .contextWrite(context -> mark(call, context));
    return Flux.<ChatResponse>from(
            subscriber ->
                call.withModel(
                    model -> {
                      stream.subscribe(subscriber);
                      return true;
                    }))
        .onErrorResume(failure -> call.moveOn() ? turn(call, options) : Flux.error(failure));
  }

  /** The later rounds of a model that runs tools itself have only the context to go by. */
  private static Context mark(RoutedCall<?> call, Context context) {
    Caller caller = call.marked(Callers.in(context));
    Caller ofRound =
        context.<Caller>getOrEmpty(RoundAdvisor.class).map(call::marked).orElse(caller);
    return context.put(Caller.class, caller).put(RoundAdvisor.class, ofRound);
  }

  /** Returns null if the model that is asked for is not one that spans providers. */
  private @Nullable RoutedCall<ChatModel> newCall(PromptOptions options, Caller given) {
    LlmBulkhead bulkhead =
        routes.bulkheadFor(Objects.requireNonNullElse(options.model(), "")).orElse(null);
    Map<String, ChatModel> models = bulkhead == null ? null : byBulkhead.get(bulkhead);
    if (bulkhead == null || models == null) {
      return null;
    }
    Caller caller = given.orElse(routes.currentCaller());
    return new RoutedCall<>(routes, bulkhead, models, Prompts.describe(options), caller);
  }
}
