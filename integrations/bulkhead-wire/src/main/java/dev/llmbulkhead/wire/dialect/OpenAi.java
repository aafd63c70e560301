package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What OpenAI's APIs, and the servers that copy them, have in common. */
final class OpenAi {
  private OpenAi() {}

  /** Takes one part of a message. Chat nests the fields that Responses keeps flat. */
  static void part(JsonObject part, List<Block> blocks) {
    switch (part.tag("type")) {
      case "text", "input_text", "output_text", "summary_text", "reasoning_text" ->
          Content.takeText(part, "text", blocks);
      case "refusal" -> Content.takeText(part, "refusal", blocks);
      case "image_url", "input_image", "computer_screenshot" ->
          blocks.add(linked(Block.Opaque.IMAGE, part, "image_url"));
      case "video_url" -> blocks.add(linked(Block.Opaque.VIDEO, part, "video_url"));
      case "audio_url" -> blocks.add(linked(Block.Opaque.AUDIO, part, "audio_url"));
      case "document_url" -> blocks.add(linked(Block.Opaque.DOCUMENT, part, "document_url"));
      case "input_audio" ->
          blocks.add(
              Content.takeMedia(
                  Block.Opaque.AUDIO, part.objectOrSelf("input_audio"), "data", "url"));
      case "file", "input_file" -> {
        JsonObject file = part.objectOrSelf("file");
        String data = file.text("file_data").startsWith("http") ? "" : "file_data";
        String url = file.keyOr("file_url", file.keyOr("file_data", "file_id"));
        blocks.add(Content.takeMedia(Block.Opaque.DOCUMENT, file, data, url));
      }
      default -> Content.copyReadable(part, blocks);
    }
  }

  private static Block linked(String type, JsonObject part, String key) {
    JsonObject link = part.objectOrSelf(key);
    String url = link.keyOr("url", link.keyOr(key, "file_id"));
    return Content.takeMedia(type, link, "data", url).withDetail(link.text("detail"));
  }

  /** Takes a list of tools. One that is deferred is not shown to the model until it is found. */
  static void tools(List<JsonObject> tools, boolean loaded, LlmRequest.Builder request) {
    for (JsonObject tool : tools) {
      if (tool.isTrue("defer_loading") && !loaded) {
        continue;
      }
      switch (tool.has("function") ? "function" : tool.tag("type")) {
        case "function", "" -> {
          JsonObject function = tool.objectOrSelf("function");
          request.tool(
              Content.takeFunction(function, function.keyOr("parameters", "input_schema")));
        }
        case "custom" -> request.tool(Content.takeFunction(tool.objectOrSelf("custom"), "format"));
        case "tool_search" ->
            request.tool(
                tool.tag("execution").equals("client")
                    ? Content.takeFunction(tool, "parameters")
                    : ToolDefinition.ofBuiltIn("tool_search"));
        case "namespace" -> tools(tool.objects("tools"), loaded, request);
        default -> {
          request.tool(ToolDefinition.ofBuiltIn(tool.tag("type")));
          Content.refer(Kind.TOOL_STATE, tool.get("container"), request);
          Content.refer(Kind.TOOL_STATE, tool.object("container").get("file_ids"), request);
          Content.refer(Kind.TOOL_STATE, tool.get("vector_store_ids"), request);
        }
      }
    }
  }

  /** Takes input without roles: a string, strings, token ids, or lists of token ids. */
  static void rawInput(JsonObject body, String key, LlmRequest.Builder request) {
    long ids = tokenIds(body.get(key));
    if (ids > 0) {
      request.extraInputTokens(ids);
    }
    List<Block> blocks = Content.take(body, key, OpenAi::part);
    if (!blocks.isEmpty()) {
      request.message(new Message(Message.Role.USER, blocks));
    }
  }

  private static long tokenIds(@Nullable Object input) {
    if (input instanceof List<?> list) {
      return list.stream().mapToLong(e -> e instanceof Number ? 1 : tokenIds(e)).sum();
    }
    return 0;
  }

  /** Notes usage under the names of Chat or of Responses. */
  static void usage(JsonObject usage, Progress progress) {
    if (usage.isEmpty()) {
      return;
    }
    String inputKey = usage.keyOr("prompt_tokens", "input_tokens");
    String outputKey = usage.keyOr("completion_tokens", "output_tokens");
    long total = usage.count("total_tokens");
    long output = usage.count(outputKey);
    long input = usage.has(inputKey) ? usage.count(inputKey) : Math.max(0, total - output);
    JsonObject cache = usage.object(inputKey + "_details");
    long cacheRead =
        cache.has("cached_tokens")
            ? cache.count("cached_tokens")
            : usage.count(usage.keyOr("prompt_cache_hit_tokens", "num_cached_tokens"));
    JsonObject generated = usage.object(outputKey + "_details");
    // Some servers count thinking in the total alone.
    progress.usage(
        input,
        Math.max(output, total - progress.inputOr(input)),
        cacheRead,
        cache.count("cache_write_tokens"),
        generated.count("reasoning_tokens"));
    progress.audio(
        cache.count("audio_tokens"),
        cache.object("cached_tokens_details").count("audio_tokens"),
        generated.count("audio_tokens"));
    // OpenRouter and xAI count their searches.
    JsonObject ofXai = usage.object("server_side_tool_usage_details");
    progress.webSearches(
        usage
                .object(usage.keyOr("server_tool_use", "server_tool_use_details"))
                .count("web_search_requests")
            + ofXai.count("web_search_calls")
            + ofXai.count("x_search_calls"));
  }
}
