package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.RoughTokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The steps from JSON to blocks that every dialect shares. */
final class Content {
  /** Members that steer the provider, and that the model never reads. */
  private static final Set<String> UNREAD =
      Set.of(
          "type",
          "id",
          "status",
          "signature",
          "cache_control",
          "media_type",
          "role",
          "model",
          "taskType");

  private Content() {}

  /** Takes a member that is a string, or a list of strings and of parts that {@code part} reads. */
  static List<Block> take(JsonObject owner, String key, BiConsumer<JsonObject, List<Block>> part) {
    List<Block> blocks = new ArrayList<>(2);
    switch (owner.get(key)) {
      case String text -> takeText(owner, key, blocks);
      case JsonObject lone -> part.accept(lone, blocks);
      case List<?> list -> {
        for (Object element : list) {
          if (element instanceof JsonObject object) {
            part.accept(object, blocks);
          } else if (element instanceof String text) {
            blocks.add(Block.text(text));
          }
        }
      }
      case null, default -> {}
    }
    return blocks;
  }

  /** Takes a member, if it is present, as a block of text. */
  static void takeText(JsonObject owner, String key, List<Block> blocks) {
    if (owner.has(key)) {
      blocks.add(Block.text(owner.take(key)));
    }
  }

  /** Takes a member, if it is present, as a block of a type that is encoded and is not media. */
  static void takeEncoded(JsonObject owner, String key, String type, List<Block> blocks) {
    if (owner.has(key)) {
      blocks.add(Block.opaque(type, MediaSource.base64(owner.take(key))));
    }
  }

  /** Takes media that is inline under {@code dataKey}, or else named by a URL or a file id. */
  static Block.Opaque takeMedia(String type, JsonObject owner, String dataKey, String urlKey) {
    boolean inline = owner.has(dataKey);
    String key = inline ? dataKey : urlKey;
    String value = owner.take(key);
    return new Block.Opaque(
        type, inline ? MediaSource.base64(value) : MediaSource.url(value), owner.sizeOf(key));
  }

  /** Notes that a request names state of the provider's, if the value is an id. */
  static void refer(Kind kind, @Nullable Object value, LlmRequest.Builder request) {
    if (value instanceof String id && !id.isBlank()) {
      request.reference(new StateId(kind, id));
    } else if (value instanceof List<?> ids) {
      ids.stream().filter(String.class::isInstance).forEach(id -> refer(kind, id, request));
    }
  }

  /** Takes a function's definition. */
  static ToolDefinition takeFunction(JsonObject function, String schemaKey) {
    return ToolDefinition.of(
        function.text("name"), function.take("description"), function.take(schemaKey));
  }

  /**
   * Copies what a model would read from a part of no known shape: its strings, without ids and
   * encoded data. The part itself stays in the body.
   */
  static void copyReadable(@Nullable Object value, List<Block> blocks) {
    switch (value) {
      case String text when !RoughTokens.looksEncoded(text) -> blocks.add(Block.text(text));
      case List<?> list -> list.forEach(element -> copyReadable(element, blocks));
      case JsonObject object ->
          object.forEach(
              (key, member) -> {
                if (key.startsWith("encrypted_") && member instanceof String data) {
                  blocks.add(Block.opaque(Block.Opaque.ENCRYPTED, MediaSource.base64(data)));
                } else if (!UNREAD.contains(key) && !key.endsWith("_id")) {
                  copyReadable(member, blocks);
                }
              });
      case null, default -> {}
    }
  }

  static Role role(JsonObject message) {
    return switch (message.tag("role")) {
      case "system" -> Role.SYSTEM;
      case "developer" -> Role.DEVELOPER;
      case "assistant", "model" -> Role.ASSISTANT;
      case "tool", "function" -> Role.TOOL;
      default -> Role.USER;
    };
  }
}
