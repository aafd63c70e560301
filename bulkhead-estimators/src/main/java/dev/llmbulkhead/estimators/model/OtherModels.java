package dev.llmbulkhead.estimators.model;

import static dev.llmbulkhead.estimators.model.SchemaStyle.SPACED_JSON;

import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;

/** Open models, whose templates vary with the server that runs them, and unknown ones. */
final class OtherModels {
  /** The newer Claude's prices are on the high side of those that are published. */
  private static final MediaPrices MEDIA = ClaudeModels.LATER_MEDIA;

  /** cl100k is the costliest of the five on most scripts, and Gemma on numbers and markup. */
  private static final TextCounter CAUTIOUS =
      (text, share) ->
          1.2
              * Math.max(
                  Vocabulary.CL100K.tokens(text, share), Vocabulary.GEMMA3.tokens(text, share));

  static final ModelProfile UNKNOWN =
      new ModelProfile(CAUTIOUS, new Framing(4, 5, 5, 15, 10, 0), tools(200), MEDIA);

  private OtherModels() {}

  static void addTo(Prefixes<ModelProfile> models) {
    Framing llama = new Framing(5, 5, 5, 10, 5, 0);
    models.add(new ModelProfile(Vocabulary.LLAMA3, llama, tools(150), MEDIA), "llama");
    // Their template starts with two lines of dates.
    models.add(
        new ModelProfile(Vocabulary.LLAMA3, new Framing(30, 0, 5, 10, 5, 0), tools(150), MEDIA),
        "llama-3-1",
        "llama-3-2",
        "llama-3-3");
    // These have a vocabulary of only 32,000, and no table.
    models.add(new ModelProfile(CAUTIOUS, llama, tools(150), MEDIA), "llama-2");
    models.add(
        new ModelProfile(Vocabulary.QWEN3, new Framing(3, 5, 5, 14, 5, 0), tools(80), MEDIA),
        "qwen",
        "qwq",
        "qvq");
  }

  private static ToolPrices tools(int prompt) {
    return new ToolPrices(SPACED_JSON, prompt, prompt, 0, 22, type -> 500, SPACED_JSON, 20);
  }
}
