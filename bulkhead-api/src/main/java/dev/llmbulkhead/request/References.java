package dev.llmbulkhead.request;

import dev.llmbulkhead.request.StateId.Kind;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Gathers the state that a request names, in its parameters and its media. */
final class References {
  private @Nullable Set<StateId> found;

  private References() {}

  static List<StateId> of(
      List<StateId> given,
      Map<String, @Nullable Object> params,
      List<Block> system,
      List<Message> messages) {
    var references = new References();
    if (!params.isEmpty()) {
      references.addFrom(params);
    }
    references.addFrom(system);
    for (int i = 0; i < messages.size(); i++) {
      references.addFrom(messages.get(i).blocks());
    }
    for (int i = 0; i < given.size(); i++) {
      references.add(given.get(i).kind(), given.get(i).id());
    }
    return references.found == null ? List.of() : List.copyOf(references.found);
  }

  private void addFrom(Map<String, @Nullable Object> params) {
    add(Kind.RESPONSE, params.get("previous_response_id"));
    add(Kind.RESPONSE, params.get("previousResponseId"));
    add(Kind.CONVERSATION, params.get("conversation"));
    add(Kind.PROMPT, params.get("cachedContent"));
    add(Kind.PROMPT, params.get("cached_content"));
    add(Kind.TOOL_STATE, params.get("container"));
    // As a string, this is the text of a completion.
    if (params.get("prompt") instanceof Map<?, ?> stored) {
      add(Kind.PROMPT, stored);
    }
  }

  private void addFrom(List<Block> blocks) {
    for (int i = 0; i < blocks.size(); i++) {
      Block block = blocks.get(i);
      if (block instanceof Block.ToolResult result) {
        addFrom(result.content());
      } else if (block instanceof Block.Opaque media
          && media.source() instanceof MediaSource.Reference(String location)
          && isUploaded(location)) {
        add(Kind.FILE, location);
      }
    }
  }

  /** Anybody can fetch a URL, but for those by which Gemini names uploads. */
  private static boolean isUploaded(String location) {
    return !location.contains("://")
        || location.startsWith("https://generativelanguage.googleapis.com/");
  }

  /** Takes an id, or an object that has one. */
  private void add(Kind kind, @Nullable Object value) {
    if (value instanceof String id && !id.isBlank()) {
      if (found == null) {
        found = new LinkedHashSet<>();
      }
      found.add(new StateId(kind, id));
    } else if (value instanceof Map<?, ?> object) {
      // Not a look-up, which a map with other keys may refuse.
      object.forEach(
          (key, member) -> {
            if ("id".equals(key) && member instanceof String) {
              add(kind, member);
            }
          });
    }
  }
}
