package dev.llmbulkhead.estimators.model;

import static dev.llmbulkhead.estimators.model.SchemaStyle.SPACED_JSON;

import dev.llmbulkhead.estimators.media.ImagePrice;
import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.media.PagePrice;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;

/** Open models, whose templates vary with the server that runs them, and unknown ones. */
final class OtherModels {
  /** The newer Claude's prices are on the high side of those that are published. */
  private static final MediaPrices MEDIA = ClaudeModels.LATER_MEDIA;

  /** cl100k is the costliest of the five on most scripts, and Gemma on numbers and markup. */
  private static final TextCounter COSTLIEST =
      (text, share) ->
          Math.max(Vocabulary.CL100K.tokens(text, share), Vocabulary.GEMMA3.tokens(text, share));

  private static final TextCounter CAUTIOUS = COSTLIEST.times(1.2);

  /** The median for Mistral's first tokenizer, over prose in many languages, code and data. */
  private static final TextCounter SMALL_VOCABULARY = COSTLIEST.times(1.09);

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
        "qvq",
        "deepseek-r-1-distill-qwen",
        // Ollama's tags for the same.
        "deepseek-r-1-1-5",
        "deepseek-r-1-7",
        "deepseek-r-1-8",
        "deepseek-r-1-14",
        "deepseek-r-1-32");
    models.add(
        new ModelProfile(Vocabulary.LLAMA3, llama, tools(150), MEDIA),
        "deepseek-r-1-distill-llama",
        "deepseek-r-1-70");
    models.add(
        new ModelProfile(Vocabulary.DEEPSEEK3, new Framing(3, 0, 1, 20, 12, 0), tools(200), MEDIA),
        "deepseek");
    addMistral(models);
    addStandIns(models);
  }

  private static void addMistral(Prefixes<ModelProfile> models) {
    // Documents reach these models as recognised text.
    MediaPrices pixtral =
        new MediaPrices(ImagePrice.pixtral(), new PagePrice(0, 850, 1.05), 13, 300, 0);
    Framing framing = new Framing(1, 2, 2, 12, 12, 0);
    models.add(
        new ModelProfile(Vocabulary.TEKKEN, framing, tools(3), pixtral),
        "mistral",
        "ministral",
        "magistral",
        "devstral",
        "codestral",
        "pixtral",
        "voxtral");
    // These came before Tekken, and have a vocabulary of only 32,000.
    models.add(
        new ModelProfile(SMALL_VOCABULARY, framing, tools(3), pixtral),
        "mixtral",
        "mistral-7",
        "mistral-tiny",
        "mistral-embed",
        "mistral-small-2402",
        "mistral-small-2409",
        "mistral-large-2402",
        "mistral-large-2407",
        "mistral-large-2411",
        "pixtral-large",
        "codestral-2405",
        "codestral-22");
  }

  /** These have no table of their own, so usage corrects them. */
  private static void addStandIns(Prefixes<ModelProfile> models) {
    // Nova sees a document's pages with or without citations.
    MediaPrices novaMedia = new MediaPrices(MEDIA.image(), PagePrice.flat(2500), 32, 300, 0);
    models.add(
        new ModelProfile(Vocabulary.O200K.times(1), Framing.NONE, tools(350), novaMedia),
        "nova-micro",
        "nova-lite",
        "nova-pro",
        "nova-premier",
        "nova-2",
        "amazon-nova");
    Framing usual = new Framing(3, 4, 4, 12, 8, 0);
    models.add(
        new ModelProfile(Vocabulary.O200K.times(1), usual, tools(200), MEDIA), "grok", "llama-4");
    models.add(
        new ModelProfile(Vocabulary.QWEN3.times(1), usual, tools(100), MEDIA),
        "kimi",
        "moonshot",
        "glm-",
        "minimax");
    models.add(
        new ModelProfile(Vocabulary.CL100K.times(1), usual, tools(200), MEDIA),
        "command-r",
        "command-a",
        "phi-4",
        "granite",
        "sonar");
  }

  private static ToolPrices tools(int prompt) {
    return new ToolPrices(SPACED_JSON, prompt, prompt, 0, 22, type -> 500, SPACED_JSON, 20);
  }
}
