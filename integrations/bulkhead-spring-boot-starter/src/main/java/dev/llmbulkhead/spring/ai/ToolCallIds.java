package dev.llmbulkhead.spring.ai;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.messages.AssistantMessage.ToolCall;
import org.springframework.ai.chat.messages.Message;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.chat.messages.ToolResponseMessage.ToolResponse;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.util.StringUtils;

/**
 * Lets a tool loop go on at another provider. Gemini and Ollama may give a tool call no id, and
 * match results to calls by their order. The others refuse a conversation without ids.
 */
final class ToolCallIds {
  private final boolean forGemini;
  private final Queue<String> unanswered = new ArrayDeque<>();
  private int made;

  private ToolCallIds(boolean forGemini) {
    this.forGemini = forGemini;
  }

  /** Returns {@code prompt} with the ids that {@code model} needs, which are the same each time. */
  static Prompt completedFor(ChatModel model, Prompt prompt) {
    String options = PromptOptions.defaultsOf(model).getClass().getSimpleName();
    var ids = new ToolCallIds(options.equals("GoogleGenAiChatOptions"));
    List<Message> messages = prompt.getInstructions().stream().map(ids::completed).toList();
    return ids.made == 0 ? prompt : new Prompt(messages, prompt.getOptions());
  }

  private Message completed(Message message) {
    if (message instanceof AssistantMessage answer
        && answer.getToolCalls().stream().anyMatch(call -> isMissing(call.id()))) {
      unanswered.clear();
      return AssistantMessage.builder()
          .content(answer.getText())
          .properties(answer.getMetadata())
          .media(answer.getMedia())
          .toolCalls(answer.getToolCalls().stream().map(this::completed).toList())
          .build();
    }
    if (message instanceof ToolResponseMessage results && !unanswered.isEmpty()) {
      return ToolResponseMessage.builder()
          .metadata(results.getMetadata())
          .responses(results.getResponses().stream().map(this::completed).toList())
          .build();
    }
    return message;
  }

  private ToolCall completed(ToolCall call) {
    if (!isMissing(call.id())) {
      return call;
    }
    made++;
    String id = forGemini ? "" : String.format(Locale.ROOT, "call%05d", made);
    unanswered.add(id);
    return new ToolCall(id, call.type(), call.name(), call.arguments());
  }

  private ToolResponse completed(ToolResponse result) {
    return isMissing(result.id())
        ? new ToolResponse(
            requireNonNullElse(unanswered.poll(), ""), result.name(), result.responseData())
        : result;
  }

  /** Gemini's model writes no id as an empty one, and fails on Ollama's null. */
  private boolean isMissing(@Nullable String id) {
    return forGemini ? id == null : !StringUtils.hasText(id);
  }
}
