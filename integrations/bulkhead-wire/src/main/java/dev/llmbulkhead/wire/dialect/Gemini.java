package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.List;
import java.util.regex.Pattern;

/** Gemini's generateContent. Any key of a request may be in camelCase or in snake_case. */
public final class Gemini implements Dialect {
  private static final String PROMPT = "promptTokenCount";
  private static final String TOOL_PROMPT = "toolUsePromptTokenCount";
  private static final String QUERIES = "candidates.groundingMetadata.webSearchQueries";
  private static final Pattern ONE_FEE_A_CALL = Pattern.compile("gemini-[12]");
  private static final List<String> SCHEMA_KEYS =
      List.of("responseSchema", "response_schema", "responseJsonSchema", "response_json_schema");

  private static final Selection REPLY =
      Selection.of(
          List.of(
              "modelVersion",
              "usageMetadata",
              "error",
              "candidates.finishReason",
              QUERIES,
              "promptFeedback.blockReason"),
          List.of(
              "candidates.content.parts.text",
              "candidates.content.parts.functionCall",
              "candidates.content.parts.executableCode.code"));

  private final boolean billsSignatures;

  /**
   * @param billsSignatures false for Vertex AI, which charges nothing for thought signatures
   */
  public Gemini(boolean billsSignatures) {
    this.billsSignatures = billsSignatures;
  }

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    JsonObject config = body.object(body.keyOr("generationConfig", "generation_config"));
    String resolution = config.text(config.keyOr("mediaResolution", "media_resolution"));
    Parts parts = new Parts(resolution, Block.Opaque.SIGNATURE);
    Parts partsOfThisTurn = billsSignatures ? new Parts(resolution, Block.Opaque.ENCRYPTED) : parts;
    String system = body.keyOr("systemInstruction", "system_instruction");
    Content.take(body, system, (instruction, all) -> all.addAll(parts.take(instruction)))
        .forEach(request::system);
    List<JsonObject> contents = body.objects("contents");
    int turnStart = lastPrompt(contents);
    for (int i = 0; i < contents.size(); i++) {
      JsonObject content = contents.get(i);
      List<Block> blocks = (i > turnStart ? partsOfThisTurn : parts).take(content);
      request.message(new Message(Content.role(content), blocks));
    }
    for (JsonObject tool : body.objects("tools")) {
      moveTool(tool, request);
    }
    SCHEMA_KEYS.stream()
        .filter(config::has)
        .findFirst()
        .ifPresent(key -> request.responseSchema(config.take(key)));
  }

  /** Returns the index of the user's last content that is not the result of a function, or -1. */
  private static int lastPrompt(List<JsonObject> contents) {
    for (int i = contents.size() - 1; i >= 0; i--) {
      JsonObject content = contents.get(i);
      if (Content.role(content) == Message.Role.USER
          && content.objects("parts").stream()
              .noneMatch(part -> part.has("functionResponse") || part.has("function_response"))) {
        return i;
      }
    }
    return -1;
  }

  private static void moveTool(JsonObject tool, LlmRequest.Builder request) {
    for (String kind : tool.keySet()) {
      if (kind.equals("functionDeclarations") || kind.equals("function_declarations")) {
        for (JsonObject function : tool.objects(kind)) {
          String jsonSchema = function.keyOr("parametersJsonSchema", "parameters_json_schema");
          request.tool(Content.takeFunction(function, function.keyOr("parameters", jsonSchema)));
        }
      } else if (tool.has(kind)) {
        request.tool(ToolDefinition.ofBuiltIn(kind));
      }
    }
  }

  /**
   * Takes parts.
   *
   * @param resolution of media that names none of its own
   * @param signatureType a thought signature holds the reasoning itself, encrypted, and is billed
   *     as input until the user's next prompt
   */
  private record Parts(String resolution, String signatureType) {
    List<Block> take(JsonObject content) {
      return Content.take(content, "parts", this::part);
    }

    private void part(JsonObject part, List<Block> blocks) {
      for (String key : part.keySet()) {
        if (part.has(key)) {
          member(part, key, blocks);
        }
      }
    }

    private void member(JsonObject part, String key, List<Block> blocks) {
      switch (key) {
        case "text" -> Content.takeText(part, key, blocks);
        case "inlineData", "inline_data", "fileData", "file_data" ->
            blocks.add(media(part, part.object(key)));
        case "functionCall", "function_call" -> {
          JsonObject call = part.object(key);
          blocks.add(Block.toolCall(call.text("id"), call.text("name"), call.take("args")));
        }
        case "functionResponse", "function_response" -> {
          JsonObject result = part.object(key);
          List<Block> content = take(result);
          Content.takeText(result, "response", content);
          blocks.add(new Block.ToolResult(result.text("id"), result.text("name"), content));
        }
        case "thoughtSignature", "thought_signature" ->
            Content.takeEncoded(part, key, signatureType, blocks);
        case "mediaResolution", "media_resolution", "videoMetadata", "video_metadata" -> {}
        default -> Content.copyReadable(part.get(key), blocks);
      }
    }

    private Block media(JsonObject part, JsonObject data) {
      String mimeType = data.tag(data.keyOr("mimeType", "mime_type"));
      String type = Block.Opaque.DOCUMENT;
      for (String kind : List.of(Block.Opaque.IMAGE, Block.Opaque.AUDIO, Block.Opaque.VIDEO)) {
        type = mimeType.startsWith(kind) ? kind : type;
      }
      String own = part.object(part.keyOr("mediaResolution", "media_resolution")).text("level");
      return Content.takeMedia(type, data, "data", data.keyOr("fileUri", "file_uri"))
          .withDetail(own.isEmpty() ? resolution : own);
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
    JsonObject fields = reply.fields();
    progress.text(reply.textTokens());
    progress.origins().model(fields, "modelVersion");
    JsonObject usage = fields.object("usageMetadata");
    JsonObject inputs = progress.carry(usage, List.of(PROMPT, TOOL_PROMPT));
    long input = inputs.count(PROMPT) + inputs.count(TOOL_PROMPT);
    long thoughts = usage.count("thoughtsTokenCount");
    long output =
        Math.max(
            usage.count("candidatesTokenCount") + thoughts, usage.count("totalTokenCount") - input);
    progress.usage(input, output, usage.count("cachedContentTokenCount"), 0, thoughts);
    progress.audio(
        audio(usage, "promptTokensDetails") + audio(usage, "toolUsePromptTokensDetails"),
        audio(usage, "cacheTokensDetails"),
        audio(usage, "candidatesTokensDetails"));
    if (fields.get(QUERIES) instanceof List<?> queries) {
      long searches = queries.stream().filter(query -> !"".equals(query)).distinct().count();
      boolean oneFee = ONE_FEE_A_CALL.matcher(fields.text("modelVersion")).find();
      progress.webSearches(oneFee ? Math.min(searches, 1) : searches);
    }
    progress.error(fields.get("error"));
    if (fields.has("candidates.finishReason") || fields.has("promptFeedback.blockReason")) {
      progress.mayEnd();
    }
  }

  private static long audio(JsonObject usage, String details) {
    for (JsonObject part : usage.objects(details)) {
      if (part.text("modality").equals("AUDIO")) {
        return part.count("tokenCount");
      }
    }
    return 0;
  }
}
