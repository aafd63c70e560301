package dev.llmbulkhead.simulator.wire;

import tools.jackson.databind.node.ObjectNode;

/** Anthropic's Messages. */
record AnthropicMessages() implements Protocol.Generating {
  @Override
  public String whole(Answer answer) {
    var message = message(answer, answer.outputTokens()).put("stop_reason", stopReason(answer));
    message.putArray("content").add(block(answer, true));
    return message.toString();
  }

  @Override
  public String opening(Answer answer) {
    var message = message(answer, Math.min(1, answer.outputTokens())).putNull("stop_reason");
    message.putArray("content");
    return event(Json.typed("message_start").set("message", message))
        + event(ofBlock("content_block_start").set("content_block", block(answer, false)))
        + event(Json.typed("ping"));
  }

  @Override
  public String delta(Answer answer, String piece) {
    var delta =
        answer.toolCall() == null
            ? Json.typed("text_delta").put("text", piece)
            : Json.typed("input_json_delta").put("partial_json", piece);
    return event(ofBlock("content_block_delta").set("delta", delta));
  }

  @Override
  public String closing(Answer answer) {
    var end = Json.typed("message_delta");
    end.putObject("delta").put("stop_reason", stopReason(answer)).putNull("stop_sequence");
    return event(ofBlock("content_block_stop"))
        + event(end.set("usage", usage(answer, answer.outputTokens())))
        + event(Json.typed("message_stop"));
  }

  @Override
  public String errorEvent(String message) {
    return "event: error\n" + Protocol.Generating.super.errorEvent(message);
  }

  @Override
  public String error(int status, String message) {
    return Errors.anthropic(
        switch (status) {
          case 401 -> "authentication_error";
          case 429 -> "rate_limit_error";
          case 529 -> "overloaded_error";
          default -> status < 500 ? "invalid_request_error" : "api_error";
        },
        message);
  }

  private static ObjectNode message(Answer answer, int outputTokens) {
    return Json.typed("message")
        .put("id", "msg_" + answer.id())
        .put("role", "assistant")
        .put("model", answer.prompt().model())
        .putNull("stop_sequence")
        .set("usage", usage(answer, outputTokens));
  }

  private static ObjectNode block(Answer answer, boolean filled) {
    Answer.ToolCall tool = answer.toolCall();
    return tool == null
        ? Json.typed("text").put("text", filled ? answer.text() : "")
        : Json.typed("tool_use")
            .put("id", "toolu_" + answer.id())
            .put("name", tool.name())
            .set("caller", Json.typed("direct"))
            .set("input", filled ? tool.arguments() : Json.object());
  }

  private static ObjectNode usage(Answer answer, int outputTokens) {
    return Json.object()
        .put("input_tokens", answer.inputTokens())
        .put("cache_creation_input_tokens", 0)
        .put("cache_read_input_tokens", 0)
        .put("output_tokens", outputTokens);
  }

  static String stopReason(Answer answer) {
    if (answer.toolCall() != null) {
      return "tool_use";
    }
    return answer.cutShort() ? "max_tokens" : "end_turn";
  }

  private static ObjectNode ofBlock(String type) {
    return Json.typed(type).put("index", 0);
  }

  private static String event(ObjectNode data) {
    return "event: " + data.path("type").asString() + "\ndata: " + data + "\n\n";
  }
}
