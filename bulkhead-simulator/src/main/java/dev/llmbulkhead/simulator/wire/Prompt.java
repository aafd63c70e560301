package dev.llmbulkhead.simulator.wire;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** What a request body asks for. The protocols' bodies are alike enough to share one reader. */
public record Prompt(JsonNode body) {
  /** Fields that hold structure or media rather than text that a model reads. */
  private static final Set<String> NOT_TEXT =
      Set.of("role", "type", "id", "tool_call_id", "tool_use_id", "image_url", "source");

  /** Returns the model's name. */
  public String model() {
    return body.path("model").asString("simulated");
  }

  /** Tells whether the reply is to be streamed. */
  public boolean streamed() {
    return body.path("stream").asBoolean(false);
  }

  /** Returns the cap on output tokens, or 0 if there is none. */
  public int cap() {
    return body.path("max_completion_tokens").isNumber()
        ? body.path("max_completion_tokens").asInt()
        : body.path("max_tokens").asInt(0);
  }

  /** Returns the tokens that frame the messages: four each, and three to open the reply. */
  public int framingTokens() {
    int messages = body.path("messages").size();
    return messages == 0 ? 0 : 4 * messages + 3;
  }

  /** Returns every piece of text that the model would read. */
  public List<String> texts() {
    var texts = new ArrayList<String>();
    for (String field : List.of("system", "messages", "tools", "input")) {
      collect(body.path(field), texts);
    }
    return texts;
  }

  /** Returns a call to the first tool on offer, unless the messages hold a tool's result. */
  public Optional<Answer.ToolCall> toolCall() {
    JsonNode first = body.path("tools").path(0);
    if (first.isMissingNode() || body.path("messages").valueStream().anyMatch(Prompt::isResult)) {
      return Optional.empty();
    }
    JsonNode tool = first.has("function") ? first.path("function") : first;
    JsonNode schema = tool.path(tool.has("parameters") ? "parameters" : "input_schema");
    var arguments = Json.object();
    for (var property : schema.path("properties").properties()) {
      arguments.set(property.getKey(), exampleOf(property.getValue()));
    }
    return Optional.of(new Answer.ToolCall(tool.path("name").asString(""), arguments));
  }

  private static boolean isResult(JsonNode message) {
    return message.path("role").asString("").equals("tool")
        || message.findValue("toolResult") != null
        || message.findValue("functionResponse") != null
        || message
            .path("content")
            .valueStream()
            .anyMatch(block -> block.path("type").asString("").equals("tool_result"));
  }

  private static JsonNode exampleOf(JsonNode schema) {
    if (schema.has("enum")) {
      return schema.path("enum").path(0);
    }
    return Json.parse(
        switch (schema.path("type").asString("string")) {
          case "integer", "number" -> "1";
          case "boolean" -> "true";
          case "array" -> "[]";
          case "object" -> "{}";
          default -> "\"example\"";
        });
  }

  private static void collect(JsonNode node, List<String> texts) {
    if (node.isString()) {
      texts.add(node.asString());
    } else if (node.isArray()) {
      node.forEach(element -> collect(element, texts));
    } else {
      for (var field : node.properties()) {
        if (!NOT_TEXT.contains(field.getKey())) {
          collect(field.getValue(), texts);
        }
      }
    }
  }
}
