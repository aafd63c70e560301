package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** OpenAI's Responses. */
public final class OpenAiResponses implements Dialect {
  /** Where the ids are in a plain reply, and in a stream's events. */
  private static final Map<String, Kind> CREATED =
      Map.ofEntries(
          Map.entry("id", Kind.RESPONSE),
          Map.entry("conversation.id", Kind.CONVERSATION),
          Map.entry("output.id", Kind.ITEM),
          Map.entry("output.encrypted_content", Kind.ENCRYPTED),
          Map.entry("output.container_id", Kind.TOOL_STATE),
          Map.entry("response.id", Kind.RESPONSE),
          Map.entry("response.conversation.id", Kind.CONVERSATION),
          Map.entry("response.output.encrypted_content", Kind.ENCRYPTED),
          Map.entry("item.id", Kind.ITEM),
          Map.entry("item.encrypted_content", Kind.ENCRYPTED),
          Map.entry("item.container_id", Kind.TOOL_STATE));

  private static final Set<String> FREE_ACTIONS = Set.of("open_page", "find", "find_in_page");

  private static final Selection REPLY =
      Selection.of(
              List.of(
                  "type",
                  "model",
                  "response.model",
                  "usage",
                  "error",
                  "code",
                  "message",
                  "response.usage",
                  "response.error"),
              List.of(
                  "delta",
                  "output.content.text",
                  "output.content.refusal",
                  "output.input",
                  "output.summary.text",
                  "output.arguments"))
          .collecting(CREATED.keySet().toArray(String[]::new))
          .collecting("output.type", "output.action.type", "item.type", "item.action.type");

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    List<Block> system = Content.take(body, "instructions", OpenAi::part);
    Content.copyReadable(body.object("prompt").get("variables"), system);
    system.forEach(request::system);
    OpenAi.tools(body.objects("tools"), false, request);
    if (body.get("input") instanceof String) {
      request.user(body.take("input"));
    }
    for (JsonObject item : body.objects("input")) {
      moveItem(item, request);
    }
    JsonObject format = body.object("text").object("format");
    if (format.has("schema")) {
      request.responseSchema(format.take("schema"));
    }
  }

  private static void moveItem(JsonObject item, LlmRequest.Builder request) {
    String callId = item.text("call_id");
    switch (item.tag("type")) {
      case "message", "" ->
          request.message(
              new Message(Content.role(item), Content.take(item, "content", OpenAi::part)));
      case "function_call", "custom_tool_call" ->
          request.assistant(
              Block.toolCall(
                  callId, item.text("name"), item.take(item.keyOr("arguments", "input"))));
      case "function_call_output", "custom_tool_call_output", "computer_call_output" -> {
        List<Block> output = Content.take(item, "output", OpenAi::part);
        request.message(Message.of(Role.TOOL, new Block.ToolResult(callId, "", output)));
      }
      case "reasoning" -> {
        // The model reads its encrypted reasoning, not the summary that was made for people.
        List<Block> blocks = Content.take(item, "content", OpenAi::part);
        if (item.get("encrypted_content") instanceof String encrypted) {
          request.reference(StateId.ofEncrypted(encrypted));
        } else if (blocks.isEmpty()) {
          Content.refer(Kind.ITEM, item.get("id"), request);
        }
        Content.takeEncoded(item, "encrypted_content", Block.Opaque.ENCRYPTED, blocks);
        if (!blocks.isEmpty()) {
          request.message(new Message(Role.ASSISTANT, blocks));
        }
      }
      case "mcp_list_tools", "tool_search_output", "additional_tools" ->
          OpenAi.tools(item.objects("tools"), true, request);
      case "image_generation_call" ->
          request.assistant(Content.takeMedia(Block.Opaque.IMAGE, item, "result", "id"));
      case "item_reference" -> Content.refer(Kind.ITEM, item.get("id"), request);
      default -> {
        Content.refer(Kind.TOOL_STATE, item.get("container_id"), request);
        if (item.get("encrypted_content") instanceof String encrypted) {
          request.reference(StateId.ofEncrypted(encrypted));
        }
        List<Block> blocks = new ArrayList<>();
        Content.copyReadable(item, blocks);
        request.message(new Message(Role.ASSISTANT, blocks));
      }
    }
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void read(Skim reply, Progress progress) {
    JsonObject fields = reply.fields();
    String type = fields.tag("type");
    if (!type.endsWith("audio.delta")) {
      progress.text(reply.textTokens());
    }
    // Most events are a piece of text, and say nothing more.
    if (!type.endsWith(".delta")) {
      progress.origins().model(fields, fields.keyOr("response.model", "model"));
      CREATED.forEach((path, kind) -> progress.origins().created(kind, fields, path));
      progress.moreWebSearches(
          searches(fields, type.equals("response.output_item.done") ? "item" : "output"));
    }
    OpenAi.usage(fields.object(fields.keyOr("response.usage", "usage")), progress);
    progress.error(fields.get(fields.keyOr("response.error", "error")));
    switch (type) {
      case "response.completed", "response.incomplete" -> progress.end();
      case "response.failed", "error" -> progress.error(fields);
      default -> {}
    }
  }

  /** Opening a page, or finding text in one, is a search call that has no fee. */
  private static long searches(JsonObject fields, String items) {
    if (!(fields.get(items + ".type") instanceof List<?> types)) {
      return 0;
    }
    long free =
        fields.get(items + ".action.type") instanceof List<?> actions
            ? actions.stream().filter(FREE_ACTIONS::contains).count()
            : 0;
    return Math.max(0, Collections.frequency(types, "web_search_call") - free);
  }
}
