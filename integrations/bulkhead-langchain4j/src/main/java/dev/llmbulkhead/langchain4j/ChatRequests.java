package dev.llmbulkhead.langchain4j;

import static java.util.Objects.requireNonNullElse;

import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.AudioContent;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.Content;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.PdfFileContent;
import dev.langchain4j.data.message.SystemMessage;
import dev.langchain4j.data.message.TextContent;
import dev.langchain4j.data.message.ToolExecutionResultMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prepares a request for a bulkhead, and for whichever model it then goes to. */
final class ChatRequests {
  private ChatRequests() {}

  /**
   * Returns the request with the model's own name. LangChain4j itself leaves out the parameters
   * that are another provider's.
   */
  static ChatRequest forModel(ChatRequest request, ChatRequestParameters defaults) {
    ChatRequestParameters given = request.parameters();
    if (given.modelName() == null) {
      return request;
    }
    var named = ChatRequestParameters.builder().overrideWith(given).modelName(defaults.modelName());
    ChatRequestParameters own =
        defaults.modelName() == null ? named.build() : given.overrideWith(named.build());
    return ChatRequest.builder().messages(request.messages()).parameters(own).build();
  }

  /** Describes a request that may go to a model with any of these defaults. */
  static LlmRequest describe(ChatRequest request, Stream<ChatRequestParameters> defaults) {
    LlmRequest.Builder described = LlmRequest.builder();
    request.messages().forEach(message -> add(message, described));
    for (var tool :
        requireNonNullElse(request.toolSpecifications(), List.<ToolSpecification>of())) {
      // The schema's own text is about as long as its JSON.
      described.tool(
          ToolDefinition.of(
              tool.name(),
              requireNonNullElse(tool.description(), ""),
              Objects.toString(tool.parameters(), "")));
    }
    (request.maxOutputTokens() == null ? defaults : Stream.of(request.parameters()))
        .map(ChatRequestParameters::maxOutputTokens)
        .filter(tokens -> tokens != null && tokens > 0)
        .max(Integer::compare)
        .ifPresent(described::maxTokens);
    return described.build();
  }

  private static void add(ChatMessage message, LlmRequest.Builder described) {
    switch (message) {
      case SystemMessage system -> described.system(system.text());
      case UserMessage user ->
          described.user(user.contents().stream().map(ChatRequests::block).toArray(Block[]::new));
      case AiMessage answer -> described.message(new Message(Message.Role.ASSISTANT, of(answer)));
      case ToolExecutionResultMessage result ->
          described.message(
              Message.of(
                  Message.Role.TOOL,
                  Block.toolResult(requireNonNullElse(result.id(), ""), textOf(result))));
      default -> described.user(message.toString());
    }
  }

  /** Newer releases throw for a result that is more than one text. */
  private static String textOf(ToolExecutionResultMessage result) {
    try {
      return result.text();
    } catch (IllegalStateException e) {
      return result.contents().stream()
          .map(content -> content instanceof TextContent text ? text.text() : "")
          .collect(Collectors.joining());
    }
  }

  private static List<Block> of(AiMessage answer) {
    var blocks = new ArrayList<Block>(List.of(Block.text(requireNonNullElse(answer.text(), ""))));
    for (var call : answer.toolExecutionRequests()) {
      blocks.add(
          Block.toolCall(
              requireNonNullElse(call.id(), ""),
              requireNonNullElse(call.name(), ""),
              requireNonNullElse(call.arguments(), "")));
    }
    return blocks;
  }

  private static Block block(Content content) {
    return switch (content) {
      case TextContent text -> Block.text(text.text());
      case PdfFileContent file -> media(Block.Opaque.DOCUMENT, file.pdfFile().base64Data());
      case ImageContent image -> media(Block.Opaque.IMAGE, image.image().base64Data());
      case AudioContent audio -> media(Block.Opaque.AUDIO, audio.audio().base64Data());
      default -> Block.opaque(content.type().name());
    };
  }

  private static Block media(String type, @Nullable String base64) {
    return base64 == null ? Block.opaque(type) : Block.opaque(type, MediaSource.base64(base64));
  }
}
