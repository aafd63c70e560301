package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.List;

/** Bedrock's Converse, in which each block is an object with one key that names its kind. */
public final class BedrockConverse implements Dialect {
  private static final Selection REPLY =
      Selection.of(
          List.of("usage", "stopReason"),
          List.of(
              "delta.text",
              "delta.toolUse.input",
              "delta.reasoningContent.text",
              "output.message.content.text",
              "output.message.content.reasoningContent.reasoningText.text",
              "output.message.content.toolUse.input"));

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    take(body, "system").forEach(request::system);
    for (JsonObject message : body.objects("messages")) {
      request.message(new Message(Content.role(message), take(message, "content")));
    }
    for (JsonObject tool : body.object("toolConfig").objects("tools")) {
      for (JsonObject spec : tool.objects("toolSpec")) {
        String schema = spec.object("inputSchema").take("json");
        request.tool(ToolDefinition.of(spec.text("name"), spec.take("description"), schema));
      }
      for (JsonObject builtIn : tool.objects("systemTool")) {
        request.tool(ToolDefinition.ofBuiltIn(builtIn.text("name")));
      }
    }
    JsonObject format =
        body.object("outputConfig").object("textFormat").object("structure").object("jsonSchema");
    if (format.has("schema")) {
      request.responseSchema(format.take("schema"));
    }
  }

  private static List<Block> take(JsonObject owner, String key) {
    return Content.take(owner, key, BedrockConverse::block);
  }

  private static void block(JsonObject block, List<Block> blocks) {
    for (String kind : block.keySet()) {
      if (block.has(kind)) {
        member(block, kind, blocks);
      }
    }
  }

  private static void member(JsonObject block, String kind, List<Block> blocks) {
    JsonObject value = block.object(kind);
    switch (kind) {
      case "text", "json" -> Content.takeText(block, kind, blocks);
      case "image", "video", "audio", "document" -> {
        JsonObject source = value.object("source");
        if (source.has("text") || source.has("content")) {
          Content.copyReadable(source, blocks);
        } else {
          Block.Opaque media =
              Content.takeMedia(kind, source.objectOrSelf("s3Location"), "bytes", "uri");
          // Only with citations does the model get to see a document's pages.
          boolean textOnly =
              kind.equals("document") && !value.object("citations").isTrue("enabled");
          blocks.add(textOnly ? media.withDetail(Block.Opaque.TEXT_ONLY) : media);
        }
      }
      case "toolUse" ->
          blocks.add(
              Block.toolCall(value.text("toolUseId"), value.text("name"), value.take("input")));
      case "toolResult" ->
          blocks.add(new Block.ToolResult(value.text("toolUseId"), "", take(value, "content")));
      case "reasoningContent" -> {
        Content.takeText(value.object("reasoningText"), "text", blocks);
        Content.takeEncoded(value, "redactedContent", Block.Opaque.ENCRYPTED, blocks);
      }
      case "cachePoint" -> {}
      default -> Content.copyReadable(block.get(kind), blocks);
    }
  }

  /** Only the path asks for a stream. */
  @Override
  public boolean streams(JsonObject body) {
    return false;
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void read(Skim reply, Progress progress) {
    progress.text(reply.textTokens());
    usage(reply.fields().object("usage"), progress);
    if (reply.fields().has("stopReason")) {
      progress.mayEnd();
    }
    // The metadata is a stream's last event, and its reader may start the next call on it.
    if (reply.fields().has("usage")) {
      progress.endOfBody();
    }
  }

  /** Notes usage under the names of Converse, or of InvokeModel's metrics. */
  static void usage(JsonObject usage, Progress progress) {
    long read = count(usage, "cacheReadInputToken");
    long write = count(usage, "cacheWriteInputToken");
    progress.usage(
        count(usage, "inputToken") + read + write, count(usage, "outputToken"), read, write, 0);
    for (JsonObject detail : usage.objects("cacheDetails")) {
      if (detail.tag("ttl").equals("1h")) {
        progress.hourCacheWrite(detail.count("inputTokens"));
      }
    }
  }

  private static long count(JsonObject usage, String stem) {
    return usage.isEmpty() ? 0 : usage.count(usage.keyOr(stem + "s", stem + "Count"));
  }
}
