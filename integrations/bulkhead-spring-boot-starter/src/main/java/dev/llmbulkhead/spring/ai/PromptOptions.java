package dev.llmbulkhead.spring.ai;

import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.StructuredOutputChatOptions;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.util.ClassUtils;

/**
 * A prompt's options, which were written for one model, its owner. Another gets only the tools, and
 * those portable options that the call has set. The owner's defaults may not suit it.
 */
final class PromptOptions {
  /**
   * A model of Spring AI 1.1 merges a call's options into its own, and one of 2 takes them whole.
   */
  private static final boolean TAKEN_WHOLE = ClassUtils.hasMethod(ChatOptions.class, "mutate");

  private static final List<String> TOOL_OPTIONS_OF_SPRING_AI_1 =
      List.of("toolNames", "internalToolExecutionEnabled");

  private final Prompt prompt;
  private final ChatModel owner;
  private final ChatOptions given;

  /** The first of {@code models} owns options that are of no model's class. */
  PromptOptions(Prompt prompt, List<ChatModel> models) {
    this.prompt = prompt;
    ChatOptions options = prompt.getOptions();
    this.owner =
        models.stream().filter(it -> isOwn(options, it)).findFirst().orElse(models.getFirst());
    this.given = options == null ? defaultsOf(owner) : options;
  }

  @SuppressWarnings("removal") // Spring AI 1.1 has no other.
  static ChatOptions defaultsOf(ChatModel model) {
    return model.getDefaultOptions();
  }

  private static boolean isOwn(@Nullable ChatOptions options, ChatModel model) {
    return defaultsOf(model).getClass().isInstance(options);
  }

  Prompt prompt() {
    return prompt;
  }

  ChatModel owner() {
    return owner;
  }

  @Nullable String model() {
    return given.getModel() != null ? given.getModel() : defaultsOf(owner).getModel();
  }

  @Nullable Integer maxTokens() {
    Integer own = maxTokensOf(given);
    return own != null ? own : maxTokensOf(defaultsOf(owner));
  }

  private static @Nullable Integer maxTokensOf(ChatOptions options) {
    return read(options, "maxCompletionTokens") instanceof Integer openAis
        ? openAis
        : options.getMaxTokens();
  }

  Prompt promptFor(ChatModel model) {
    return ToolCallIds.completedFor(model, withOptionsFor(model));
  }

  private Prompt withOptionsFor(ChatModel model) {
    if (prompt.getOptions() == null || isOwn(given, model)) {
      return prompt;
    }
    ToolCallingChatOptions.Builder<?> portable = ToolCallingChatOptions.builder();
    if (model.equals(owner)) {
      copy(ChatOptions::getModel, portable::model);
    }
    copy(PromptOptions::maxTokensOf, portable::maxTokens);
    copy(ChatOptions::getTemperature, portable::temperature);
    copy(ChatOptions::getTopP, portable::topP);
    copy(ChatOptions::getTopK, portable::topK);
    copy(ChatOptions::getStopSequences, portable::stopSequences);
    copy(ChatOptions::getFrequencyPenalty, portable::frequencyPenalty);
    copy(ChatOptions::getPresencePenalty, portable::presencePenalty);
    if (given instanceof ToolCallingChatOptions tools) {
      ifSet(tools.getToolCallbacks(), portable::toolCallbacks);
      ifSet(tools.getToolContext(), portable::toolContext);
    }
    ChatOptions options = TAKEN_WHOLE ? onDefaultsOf(model, portable) : withToolOptions(portable);
    return new Prompt(prompt.getInstructions(), options);
  }

  private ChatOptions onDefaultsOf(ChatModel model, ToolCallingChatOptions.Builder<?> portable) {
    ChatOptions.Builder<?> own = defaultsOf(model).mutate().combineWith(portable);
    if (own instanceof StructuredOutputChatOptions.Builder<?> structured
        && given instanceof StructuredOutputChatOptions wanted) {
      ifSet(wanted.getOutputSchema(), structured::outputSchema);
    }
    return own.build();
  }

  private ChatOptions withToolOptions(ToolCallingChatOptions.Builder<?> portable) {
    ChatOptions options = portable.build();
    BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(options);
    for (String name : TOOL_OPTIONS_OF_SPRING_AI_1) {
      ifSet(read(given, name), value -> bean.setPropertyValue(name, value));
    }
    return options;
  }

  private <V> void copy(Function<ChatOptions, @Nullable V> option, Consumer<V> setter) {
    V value = option.apply(given);
    if (!isOwn(given, owner) || !Objects.equals(value, option.apply(defaultsOf(owner)))) {
      ifSet(value, setter);
    }
  }

  private static <V> void ifSet(@Nullable V value, Consumer<V> setter) {
    if (value != null) {
      setter.accept(value);
    }
  }

  private static @Nullable Object read(ChatOptions options, String name) {
    BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(options);
    return bean.isReadableProperty(name) ? bean.getPropertyValue(name) : null;
  }
}
