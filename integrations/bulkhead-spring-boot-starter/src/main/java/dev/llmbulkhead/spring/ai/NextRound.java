package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.Caller;
import java.util.Set;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.model.tool.internal.ToolCallReactiveContextHolder;

/**
 * Hands a stream's caller from its tools to the round after them, for the models of Spring AI 1.1
 * that run the tool loop themselves and call through an SDK. No advisor and no Reactor context
 * reaches that round, but it is the very next request of the thread that ran the tools.
 */
final class NextRound {
  private static final Set<String> OPTIONS_OF_SDK_MODELS =
      Set.of("BedrockChatOptions", "GoogleGenAiChatOptions");
  private static final ThreadLocal<Caller> EXPECTED = new ThreadLocal<>();

  private NextRound() {}

  /** Notes that a model with these options is about to send what its tools have returned. */
  static void expect(ChatOptions options) {
    if (OPTIONS_OF_SDK_MODELS.contains(options.getClass().getSimpleName())) {
      ToolCallReactiveContextHolder.getContext()
          .<Caller>getOrEmpty(RoundAdvisor.class)
          .ifPresent(EXPECTED::set);
    }
  }

  /** Returns the caller that is expected, once. If the round never came, its stream has ended. */
  static Caller take() {
    Caller caller = EXPECTED.get();
    EXPECTED.remove();
    return caller != null && caller.handle().filter(handle -> !handle.isClosed()).isPresent()
        ? caller
        : Caller.anonymous();
  }
}
