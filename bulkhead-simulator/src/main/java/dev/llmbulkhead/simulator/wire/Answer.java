package dev.llmbulkhead.simulator.wire;

import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * What the model says to a prompt, in no protocol's terms.
 *
 * @param pieces the output, one token and one streamed chunk each: text, or the tool's arguments
 */
public record Answer(
    long id, Prompt prompt, int inputTokens, List<String> pieces, @Nullable ToolCall toolCall) {

  /** A request to run one of the caller's tools. */
  public record ToolCall(String name, JsonNode arguments) {}

  /** Returns the number of output tokens. */
  public int outputTokens() {
    return pieces.size();
  }

  String text() {
    return String.join("", pieces);
  }

  boolean cutShort() {
    return outputTokens() == prompt.cap();
  }
}
