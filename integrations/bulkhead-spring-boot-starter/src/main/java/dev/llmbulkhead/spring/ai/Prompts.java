package dev.llmbulkhead.spring.ai;

import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.content.Content;
import org.springframework.ai.content.Media;
import org.springframework.ai.content.MediaContent;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.util.StringUtils;

/** Describes a prompt to a bulkhead, before it is known which provider will get it. */
final class Prompts {
  private Prompts() {}

  static LlmRequest describe(PromptOptions options) {
    LlmRequest.Builder described = LlmRequest.builder();
    Optional.ofNullable(options.model()).filter(StringUtils::hasText).ifPresent(described::model);
    Optional.ofNullable(options.maxTokens()).filter(n -> n > 0).ifPresent(described::maxTokens);
    for (var message : options.prompt().getInstructions()) {
      var role = Message.Role.valueOf(message.getMessageType().name());
      described.message(new Message(role, blocksOf(message)));
    }
    if (options.prompt().getOptions() instanceof ToolCallingChatOptions given) {
      for (var callback : requireNonNullElse(given.getToolCallbacks(), List.<ToolCallback>of())) {
        var tool = callback.getToolDefinition();
        described.tool(ToolDefinition.of(tool.name(), tool.description(), tool.inputSchema()));
      }
    }
    return described.build();
  }

  private static List<Block> blocksOf(Content message) {
    var blocks = new ArrayList<Block>(List.of(Block.text(orEmpty(message.getText()))));
    if (message instanceof MediaContent content) {
      content.getMedia().forEach(media -> blocks.add(blockOf(media)));
    }
    if (message instanceof AssistantMessage answer) {
      for (var call : answer.getToolCalls()) {
        blocks.add(
            Block.toolCall(orEmpty(call.id()), orEmpty(call.name()), orEmpty(call.arguments())));
      }
    }
    if (message instanceof ToolResponseMessage results) {
      for (var result : results.getResponses()) {
        blocks.add(Block.toolResult(orEmpty(result.id()), orEmpty(result.responseData())));
      }
    }
    return blocks;
  }

  private static Block blockOf(Media media) {
    String type = media.getMimeType().getType();
    String kind = type.matches("image|audio|video") ? type : Block.Opaque.DOCUMENT;
    return media.getData() instanceof byte[] data
        ? Block.opaque(kind, MediaSource.bytes(data))
        : Block.opaque(kind);
  }

  private static String orEmpty(@Nullable String text) {
    return requireNonNullElse(text, "");
  }
}
