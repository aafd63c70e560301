package dev.llmbulkhead.estimators;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the parameters that change a provider's hidden prompt, in each API's spelling. */
final class PromptParams {
  private PromptParams() {}

  /** Returns whether the model must call a tool. */
  static boolean forcesTool(Map<String, @Nullable Object> params) {
    return forces(params.get("tool_choice"))
        || forces(params.get("toolChoice"))
        || forces(member(params.get("toolConfig"), "toolChoice"));
  }

  private static boolean forces(@Nullable Object choice) {
    return switch (choice) {
      case null -> false;
      case Map<?, ?> unused ->
          forces(member(choice, "type"))
              || member(choice, "any") != null
              || member(choice, "tool") != null;
      default -> !is(choice, "auto") && !is(choice, "none") && !is(choice, "allowed_tools");
    };
  }

  /** Returns whether a parameter is one that only OpenAI's Responses API has. */
  static boolean isResponsesApi(Map<String, @Nullable Object> params) {
    return params.containsKey("input")
        || params.containsKey("instructions")
        || params.containsKey("max_output_tokens")
        || params.containsKey("previous_response_id");
  }

  /** Returns whether thinking is switched on with a budget. */
  static boolean budgetsThinking(Map<String, @Nullable Object> params) {
    Object viaBedrock = member(params.get("additionalModelRequestFields"), "thinking");
    return is(member(params.get("thinking"), "type"), "enabled")
        || is(member(viaBedrock, "type"), "enabled");
  }

  private static @Nullable Object member(@Nullable Object value, String key) {
    // Only maps with string keys are copied; any other may refuse a string.
    return value instanceof Map<?, ?> map
            && map.keySet().stream().allMatch(String.class::isInstance)
        ? map.get(key)
        : null;
  }

  private static boolean is(@Nullable Object value, String word) {
    return (value instanceof String || value instanceof Enum<?>)
        && word.equalsIgnoreCase(value.toString());
  }
}
