package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.ToolDefinition;

/** What learning needs of the rules for one model. */
public interface Weigher {
  /** Hears of the parts of a request whose price is a rule of thumb. */
  interface Guesses {
    /** Hears nothing. */
    Guesses IGNORED = new Guesses() {};

    /** Hears of every opaque block, also one whose price the user has fixed. */
    default void met(Block.Opaque block) {}

    default void media(Block.Opaque block, double tokens) {}

    default void builtIn(ToolDefinition tool, double tokens) {}
  }

  /** Returns a request's tokens, its extra ones apart. */
  double tokens(LlmRequest request, Guesses guesses);

  /**
   * Returns the tokens of its instructions, tools and schema, which a response does not pass on.
   */
  double preamble(LlmRequest request);

  /** Says whether there are rules for this model, and not only the cautious ones. */
  boolean isKnown();

  /** Says whether text is counted by the model's own tokenizer, or as the user has said. */
  boolean hasTokenizer();

  /** Says whether a model that replied for this one is known, and is counted in another way. */
  boolean givesWayTo(String served);
}
