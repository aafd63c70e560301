package dev.llmbulkhead.estimators.model;

import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.text.TextCounter;

/** All that decides how many tokens one model makes of a request. */
public record ModelProfile(TextCounter text, Framing framing, ToolPrices tools, MediaPrices media) {
  /** Returns a copy that counts text another way. */
  public ModelProfile withText(TextCounter counter) {
    return new ModelProfile(counter, framing, tools, media);
  }

  /**
   * The tokens that a chat template puts around content.
   *
   * @param request once, with the start of the reply
   * @param system once if there is system content
   * @param message for each message, with its role
   * @param toolCall for each call, beyond its name and arguments
   * @param toolResult for each result, beyond its content
   * @param thinking once if a thinking budget is set
   */
  public record Framing(
      int request, int system, int message, int toolCall, int toolResult, int thinking) {
    static final Framing NONE = new Framing(0, 0, 0, 0, 0, 0);
  }

  /**
   * The tokens of tool definitions and response schemas.
   *
   * @param style how a tool's schema is shown
   * @param prompt the hidden prompt that having any tool adds
   * @param forcedPrompt the same, when the model must call a tool
   * @param chatPrompt what Chat Completions adds to either, and the Responses API does not
   * @param each for each tool, beyond its name, description and schema
   * @param builtIn the prompts of the provider's own tools
   * @param responseStyle how a response schema is shown
   * @param responsePrompt the hidden prompt that a response schema adds
   */
  public record ToolPrices(
      SchemaStyle style,
      int prompt,
      int forcedPrompt,
      int chatPrompt,
      int each,
      BuiltInPrices builtIn,
      SchemaStyle responseStyle,
      int responsePrompt) {}

  /**
   * The tokens of a tool that the provider defines: its prompt, and what one use typically adds.
   */
  @FunctionalInterface
  public interface BuiltInPrices {
    /** Returns the tokens of the tool with this type, given in lower case. */
    int tokens(String type);
  }
}
