package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Anthropic's Messages. */
public final class AnthropicMessages implements Dialect {
  private static final String INPUT = "input_tokens";
  private static final String OUTPUT = "output_tokens";
  private static final String CACHE_READ = "cache_read_input_tokens";
  private static final String CACHE_WRITE = "cache_creation_input_tokens";
  private static final String WRITE_DETAILS = "cache_creation";
  private static final String OUTPUT_DETAILS = "output_tokens_details";
  private static final String ITERATIONS = "iterations";
  private static final List<String> USAGE_KEYS =
      List.of(INPUT, OUTPUT, CACHE_READ, CACHE_WRITE, WRITE_DETAILS, OUTPUT_DETAILS, ITERATIONS);

  private static final String[] CONTAINERS = {
    "container.id", "message.container.id", "delta.container.id"
  };

  private static final Selection REPLY =
      Selection.of(
              List.of("type", "usage", "message.usage", "error", "bytes", "model", "message.model"),
              List.of(
                  "delta.text",
                  "delta.thinking",
                  "delta.partial_json",
                  "delta.content",
                  "content.text",
                  "content.thinking",
                  "content.input"))
          .collecting(CONTAINERS);

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    Blocks blocks = new Blocks(request);
    blocks.take(body, "system").forEach(request::system);
    for (JsonObject message : body.objects("messages")) {
      request.message(new Message(Content.role(message), blocks.take(message, "content")));
    }
    for (JsonObject tool : body.objects("tools")) {
      String type = tool.tag("type");
      if (tool.isTrue("defer_loading") && !blocks.loadedTools.contains(tool.text("name"))) {
        continue;
      }
      boolean custom = type.isEmpty() || type.equals("custom");
      request.tool(
          custom ? Content.takeFunction(tool, "input_schema") : ToolDefinition.ofBuiltIn(type));
      if (tool.has("input_examples")) {
        request.system(tool.take("input_examples"));
      }
    }
    JsonObject format =
        body.has("output_format")
            ? body.object("output_format")
            : body.object("output_config").object("format");
    if (format.has("schema")) {
      request.responseSchema(format.take("schema"));
    }
  }

  /** Takes content, and notes which deferred tools it brings before the model. */
  private static final class Blocks {
    final Set<String> loadedTools = new HashSet<>();
    private final LlmRequest.Builder request;

    Blocks(LlmRequest.Builder request) {
      this.request = request;
    }

    List<Block> take(JsonObject owner, String key) {
      return Content.take(owner, key, this::block);
    }

    private void block(JsonObject block, List<Block> blocks) {
      String type = block.tag("type");
      switch (type) {
        case "text" -> Content.takeText(block, "text", blocks);
        case "image" -> source(Block.Opaque.IMAGE, block.object("source"), blocks);
        case "document" -> {
          Content.takeText(block, "title", blocks);
          Content.takeText(block, "context", blocks);
          source(Block.Opaque.DOCUMENT, block.object("source"), blocks);
        }
        case "tool_use", "server_tool_use", "mcp_tool_use" ->
            blocks.add(Block.toolCall(block.text("id"), block.text("name"), block.take("input")));
        case "thinking" -> {
          Content.takeText(block, "thinking", blocks);
          Content.takeEncoded(block, "signature", Block.Opaque.SIGNATURE, blocks);
        }
        case "redacted_thinking" ->
            Content.takeEncoded(block, "data", Block.Opaque.ENCRYPTED, blocks);
        case "container_upload" -> Content.refer(Kind.TOOL_STATE, block.get("file_id"), request);
        case "tool_reference" -> loadedTools.add(block.text(block.keyOr("tool_name", "name")));
        case "tool_addition" -> blocks.addAll(take(block, "tool"));
        case "tool_search_tool_search_result" -> blocks.addAll(take(block, "tool_references"));
        case "web_fetch_result", "compaction" -> blocks.addAll(take(block, "content"));
        default -> {
          if (type.endsWith("tool_result")) {
            blocks.add(new Block.ToolResult(block.text("tool_use_id"), "", take(block, "content")));
          } else {
            Content.copyReadable(block, blocks);
          }
        }
      }
    }

    private void source(String type, JsonObject source, List<Block> blocks) {
      switch (source.tag("type")) {
        case "text" -> Content.takeText(source, "data", blocks);
        case "content" -> blocks.addAll(take(source, "content"));
        default ->
            blocks.add(Content.takeMedia(type, source, "data", source.keyOr("url", "file_id")));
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
    progress.text(reply.textTokens());
    progress.origins().model(fields, fields.keyOr("message.model", "model"));
    for (String path : CONTAINERS) {
      progress.origins().created(Kind.TOOL_STATE, fields, path);
    }
    JsonObject update = fields.object(fields.keyOr("message.usage", "usage"));
    JsonObject totals = progress.carry(update, USAGE_KEYS);
    if (update.count(OUTPUT) > 0) {
      usage(totals, progress);
    } else if (!update.isEmpty()) {
      progress.withoutOutput(() -> usage(totals, progress));
    }
    progress.webSearches(update.object("server_tool_use").count("web_search_requests"));
    progress.error(fields.get("error"));
    if (fields.tag("type").equals("message_stop")) {
      progress.end();
    }
  }

  private static void usage(JsonObject usage, Progress progress) {
    // The top-level figures cover only the iterations of type "message".
    List<JsonObject> parts = new ArrayList<>(usage.objects(ITERATIONS));
    parts.removeIf(iteration -> iteration.tag("type").equals("message"));
    parts.add(usage);
    long cacheRead = sum(parts, CACHE_READ);
    long cacheWrite = sum(parts, CACHE_WRITE);
    progress.usage(
        sum(parts, INPUT) + cacheRead + cacheWrite,
        sum(parts, OUTPUT),
        cacheRead,
        cacheWrite,
        usage.object(OUTPUT_DETAILS).count("thinking_tokens"));
    progress.hourCacheWrite(
        parts.stream()
            .mapToLong(part -> part.object(WRITE_DETAILS).count("ephemeral_1h_input_tokens"))
            .sum());
  }

  private static long sum(List<JsonObject> parts, String key) {
    return parts.stream().mapToLong(part -> part.count(key)).sum();
  }
}
