package dev.llmbulkhead.simulator.wire;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Gemini's generateContent, streamed as server-sent events. */
record GeminiContent(boolean streamed) implements Protocol.Generating {
  @Override
  public Prompt read(JsonNode body) {
    ObjectNode common = Json.object().put("stream", streamed);
    common.put("max_tokens", body.path("generationConfig").path("maxOutputTokens").asInt(0));
    body.optional("systemInstruction").ifPresent(system -> common.set("system", system));
    body.optional("contents").ifPresent(contents -> common.set("messages", contents));
    body.findValues("functionDeclarations").forEach(tools -> common.set("tools", tools));
    return new Prompt(common);
  }

  @Override
  public String whole(Answer answer) {
    return last(answer, answer.text()).toString();
  }

  @Override
  public String opening(Answer answer) {
    return event(reply(answer, Json.object().put("text", ""), 0));
  }

  /** A call to a function is never split, so it comes with the last event. */
  @Override
  public String delta(Answer answer, String piece) {
    return event(
        reply(answer, Json.object().put("text", answer.toolCall() == null ? piece : ""), 0));
  }

  @Override
  public String closing(Answer answer) {
    return event(last(answer, ""));
  }

  @Override
  public String error(int status, String message) {
    String name =
        switch (status) {
          case 429 -> "RESOURCE_EXHAUSTED";
          case 503 -> "UNAVAILABLE";
          default -> status < 500 ? "INVALID_ARGUMENT" : "INTERNAL";
        };
    ObjectNode body = Json.object();
    body.putObject("error").put("code", status).put("message", message).put("status", name);
    return body.toString();
  }

  private static ObjectNode last(Answer answer, String text) {
    ObjectNode part = Json.object();
    Answer.ToolCall tool = answer.toolCall();
    if (tool == null) {
      part.put("text", text);
    } else {
      part.putObject("functionCall").put("name", tool.name()).set("args", tool.arguments());
    }
    ObjectNode reply = reply(answer, part, answer.outputTokens());
    reply
        .withObject("/candidates/0")
        .put("finishReason", answer.cutShort() ? "MAX_TOKENS" : "STOP");
    return reply;
  }

  private static ObjectNode reply(Answer answer, ObjectNode part, int outputTokens) {
    ObjectNode reply = Json.object().put("modelVersion", "simulated");
    reply
        .putArray("candidates")
        .addObject()
        .put("index", 0)
        .putObject("content")
        .put("role", "model")
        .putArray("parts")
        .add(part);
    reply
        .putObject("usageMetadata")
        .put("promptTokenCount", answer.inputTokens())
        .put("candidatesTokenCount", outputTokens)
        .put("totalTokenCount", answer.inputTokens() + outputTokens);
    return reply;
  }

  private static String event(ObjectNode data) {
    return "data: " + data + "\r\n\r\n";
  }
}
