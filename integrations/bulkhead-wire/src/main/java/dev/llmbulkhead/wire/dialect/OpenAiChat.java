package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.ArrayList;
import java.util.List;

/** OpenAI's Chat Completions, and the older Completions, whose replies have the same shape. */
public final class OpenAiChat implements Dialect {
  private static final int MAX_CHOICES = 1_000_000;
  private static final Selection REPLY =
      Selection.of(
          List.of(
              "model",
              "usage",
              "x_groq.usage",
              "choices.usage",
              "error",
              "x_groq.error",
              "choices.error",
              "choices.finish_reason"),
          generatedText());

  /** A tool call's id is not generated, but stands in for framing of about its length that is. */
  private static List<String> generatedText() {
    List<String> paths = new ArrayList<>(List.of("choices.text"));
    for (String message : List.of("choices.delta.", "choices.message.")) {
      for (String field :
          List.of(
              "content",
              "refusal",
              "reasoning",
              "reasoning_content",
              "audio.transcript",
              "function_call",
              "tool_calls.function",
              "tool_calls.custom",
              "tool_calls.id")) {
        paths.add(message + field);
      }
    }
    return paths;
  }

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    moveConversation(body, request);
    OpenAi.tools(body.objects("functions"), false, request);
    JsonObject format = body.object("response_format").object("json_schema");
    if (format.has("schema")) {
      request.responseSchema(format.take("schema"));
    }
    if (body.has("prompt")) {
      OpenAi.rawInput(body, "prompt", request);
      OpenAi.rawInput(body, "suffix", request);
      if (body.get("prompt") instanceof List<?> prompts
          && !prompts.isEmpty()
          && !(prompts.getFirst() instanceof Number)) {
        long each = Math.clamp(Math.max(body.count("n"), body.count("best_of")), 1, MAX_CHOICES);
        request.choices(Math.clamp(each * prompts.size(), 1, MAX_CHOICES));
      }
    }
  }

  /** Moves messages and tools, which Ollama's own API writes the same way. */
  static void moveConversation(JsonObject body, LlmRequest.Builder request) {
    List<JsonObject> messages = body.objects("messages");
    int lastPrompt = messages.size() - 1;
    while (lastPrompt >= 0 && Content.role(messages.get(lastPrompt)) != Message.Role.USER) {
      lastPrompt--;
    }
    for (int i = 0; i < messages.size(); i++) {
      request.message(message(messages.get(i), i >= lastPrompt));
    }
    OpenAi.tools(body.objects("tools"), false, request);
  }

  /** Chat templates drop the reasoning from before the user's last message. */
  private static Message message(JsonObject message, boolean ofThisTurn) {
    Message.Role role = Content.role(message);
    List<Block> blocks = Content.take(message, "content", OpenAi::part);
    if (role == Message.Role.TOOL) {
      return Message.of(
          role, new Block.ToolResult(message.text("tool_call_id"), message.text("name"), blocks));
    }
    // Most messages hold nothing more, and a request may have thousands.
    if (message.size() == 2 && message.containsKey("role") && message.containsKey("content")) {
      return new Message(role, blocks);
    }
    Content.takeText(message, "refusal", blocks);
    if (ofThisTurn) {
      Content.takeText(
          message,
          message.keyOr("reasoning_content", message.keyOr("reasoning", "thinking")),
          blocks);
    }
    for (JsonObject call : message.objects("tool_calls")) {
      blocks.add(call(call.text("id"), call.object(call.keyOr("function", "custom"))));
    }
    for (JsonObject call : message.objects("function_call")) {
      blocks.add(call("", call));
    }
    Ollama.copyImages(message, blocks);
    return new Message(role, blocks, message.text("name"));
  }

  private static Block call(String id, JsonObject call) {
    return Block.toolCall(id, call.text("name"), call.take(call.keyOr("arguments", "input")));
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void read(Skim reply, Progress progress) {
    JsonObject fields = reply.fields();
    progress.text(reply.textTokens());
    progress.origins().model(fields, "model");
    // Groq and Moonshot have places of their own for a stream's usage.
    String usage = fields.keyOr("usage", fields.keyOr("x_groq.usage", "choices.usage"));
    OpenAi.usage(fields.object(usage), progress);
    progress.error(
        fields.get(fields.keyOr("error", fields.keyOr("choices.error", "x_groq.error"))));
    if (!fields.text("choices.finish_reason").isEmpty()) {
      progress.mayEnd();
    }
  }
}
