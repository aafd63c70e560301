package dev.llmbulkhead.simulator.wire;

import java.time.Instant;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** OpenAI's Chat Completions. */
record OpenAiChat() implements Protocol.Generating {
  @Override
  public String whole(Answer answer) {
    var body = envelope(answer, "chat.completion");
    body.putArray("choices")
        .add(choice("message", message(answer, answer.text()), finishReason(answer)));
    return body.set("usage", usage(answer)).toString();
  }

  @Override
  public String opening(Answer answer) {
    return chunk(answer, message(answer, ""), null);
  }

  @Override
  public String delta(Answer answer, String piece) {
    var delta = Json.object();
    if (answer.toolCall() == null) {
      delta.put("content", piece);
    } else {
      var call = delta.putArray("tool_calls").addObject().put("index", 0);
      call.putObject("function").put("arguments", piece);
    }
    return chunk(answer, delta, null);
  }

  @Override
  public String closing(Answer answer) {
    String events = chunk(answer, Json.object(), finishReason(answer));
    if (includesUsage(answer)) {
      var last = envelope(answer, "chat.completion.chunk");
      last.putArray("choices");
      events += event(last.set("usage", usage(answer)));
    }
    return events + event("[DONE]");
  }

  @Override
  public String error(int status, String message) {
    return switch (status) {
      case 429 -> Errors.openAi("requests", "rate_limit_exceeded", message);
      case 503 -> Errors.openAi("server_error", "server_is_overloaded", message);
      default ->
          Errors.openAi(status < 500 ? "invalid_request_error" : "server_error", null, message);
    };
  }

  private static ObjectNode message(Answer answer, String output) {
    var message = Json.object().put("role", "assistant").putNull("refusal");
    Answer.ToolCall tool = answer.toolCall();
    if (tool == null) {
      return message.put("content", output);
    }
    var call = Json.typed("function").put("id", "call_" + answer.id());
    if (answer.prompt().streamed()) {
      call.put("index", 0);
    }
    call.putObject("function").put("name", tool.name()).put("arguments", output);
    message.putNull("content").putArray("tool_calls").add(call);
    return message;
  }

  private static String chunk(Answer answer, ObjectNode delta, @Nullable String finishReason) {
    var chunk = envelope(answer, "chat.completion.chunk");
    chunk.putArray("choices").add(choice("delta", delta, finishReason));
    return event(includesUsage(answer) ? chunk.putNull("usage") : chunk);
  }

  private static ObjectNode choice(String kind, ObjectNode content, @Nullable String finishReason) {
    return Json.object()
        .put("index", 0)
        .set(kind, content)
        .putNull("logprobs")
        .put("finish_reason", finishReason);
  }

  private static ObjectNode envelope(Answer answer, String kind) {
    return Json.object()
        .put("id", "chatcmpl-" + answer.id())
        .put("object", kind)
        .put("created", Instant.now().getEpochSecond())
        .put("model", answer.prompt().model());
  }

  private static ObjectNode usage(Answer answer) {
    var usage =
        Json.object()
            .put("prompt_tokens", answer.inputTokens())
            .put("completion_tokens", answer.outputTokens())
            .put("total_tokens", answer.inputTokens() + answer.outputTokens());
    usage.putObject("prompt_tokens_details").put("cached_tokens", 0);
    usage.putObject("completion_tokens_details").put("reasoning_tokens", 0);
    return usage;
  }

  private static boolean includesUsage(Answer answer) {
    return answer.prompt().body().path("stream_options").path("include_usage").asBoolean(false);
  }

  private static String finishReason(Answer answer) {
    if (answer.toolCall() != null) {
      return "tool_calls";
    }
    return answer.cutShort() ? "length" : "stop";
  }

  private static String event(Object data) {
    return "data: " + data + "\n\n";
  }
}
