package dev.llmbulkhead.simulator.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.zip.CRC32;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Bedrock's Converse. Its events are written one a line, and go out as binary messages. */
record BedrockConverse(boolean streamed) implements Protocol.Generating {
  private static final int PRELUDE_BYTES = 12;
  private static final byte STRING_HEADER = 7;

  @Override
  public Prompt read(JsonNode body) {
    ObjectNode common = Json.object().put("stream", streamed);
    common.put("max_tokens", body.path("inferenceConfig").path("maxTokens").asInt(0));
    body.optional("system").ifPresent(system -> common.set("system", system));
    body.optional("messages").ifPresent(messages -> common.set("messages", messages));
    common.putArray("tools").addAll(body.findValues("toolSpec"));
    return new Prompt(common);
  }

  @Override
  public String whole(Answer answer) {
    ObjectNode reply = metadata(answer).put("stopReason", AnthropicMessages.stopReason(answer));
    ObjectNode block =
        reply
            .putObject("output")
            .putObject("message")
            .put("role", "assistant")
            .putArray("content")
            .addObject();
    Answer.ToolCall tool = answer.toolCall();
    if (tool == null) {
      block.put("text", answer.text());
    } else {
      block.set("toolUse", toolUse(answer, tool).set("input", tool.arguments()));
    }
    return reply.toString();
  }

  @Override
  public String opening(Answer answer) {
    String start = event("messageStart", Json.object().put("role", "assistant"));
    Answer.ToolCall tool = answer.toolCall();
    if (tool == null) {
      return start;
    }
    ObjectNode block = ofBlock();
    block.putObject("start").set("toolUse", toolUse(answer, tool));
    return start + event("contentBlockStart", block);
  }

  @Override
  public String delta(Answer answer, String piece) {
    ObjectNode block = ofBlock();
    if (answer.toolCall() == null) {
      block.putObject("delta").put("text", piece);
    } else {
      block.putObject("delta").putObject("toolUse").put("input", piece);
    }
    return event("contentBlockDelta", block);
  }

  @Override
  public String closing(Answer answer) {
    return event("contentBlockStop", ofBlock())
        + event(
            "messageStop", Json.object().put("stopReason", AnthropicMessages.stopReason(answer)))
        + event("metadata", metadata(answer));
  }

  @Override
  public String error(int status, String message) {
    return Json.object().put("message", message).toString();
  }

  @Override
  public String errorEvent(String message) {
    return event("internalServerException", Json.object().put("message", message));
  }

  @Override
  public String streamType() {
    return "application/vnd.amazon.eventstream";
  }

  @Override
  public byte[] encode(String events) {
    var messages = new ByteArrayOutputStream();
    events.lines().forEach(line -> messages.writeBytes(message(line.split(" ", 2))));
    return messages.toByteArray();
  }

  private static byte[] message(String[] typeAndJson) {
    var headers = ByteBuffer.allocate(256);
    String kind = typeAndJson[0].endsWith("Exception") ? "exception" : "event";
    Map.of(
            ":message-type",
            kind,
            ":" + kind + "-type",
            typeAndJson[0],
            ":content-type",
            "application/json")
        .forEach(
            (name, value) -> {
              headers.put((byte) name.length()).put(name.getBytes(UTF_8)).put(STRING_HEADER);
              headers.putShort((short) value.length()).put(value.getBytes(UTF_8));
            });
    byte[] payload = typeAndJson[1].getBytes(UTF_8);
    var message =
        ByteBuffer.allocate(PRELUDE_BYTES + headers.position() + payload.length + Integer.BYTES);
    putChecksum(message.putInt(message.capacity()).putInt(headers.position()));
    putChecksum(message.put(headers.flip()).put(payload));
    return message.array();
  }

  private static void putChecksum(ByteBuffer message) {
    var checksum = new CRC32();
    checksum.update(message.duplicate().flip());
    message.putInt((int) checksum.getValue());
  }

  private static ObjectNode metadata(Answer answer) {
    ObjectNode metadata = Json.object();
    metadata.putObject("metrics").put("latencyMs", 1);
    metadata
        .putObject("usage")
        .put("inputTokens", answer.inputTokens())
        .put("outputTokens", answer.outputTokens())
        .put("totalTokens", answer.inputTokens() + answer.outputTokens());
    return metadata;
  }

  private static ObjectNode toolUse(Answer answer, Answer.ToolCall tool) {
    return Json.object().put("toolUseId", "tooluse_" + answer.id()).put("name", tool.name());
  }

  private static ObjectNode ofBlock() {
    return Json.object().put("contentBlockIndex", 0);
  }

  private static String event(String type, ObjectNode data) {
    return type + " " + data + "\n";
  }
}
