package dev.llmbulkhead.estimators.model;

import static dev.llmbulkhead.estimators.model.SchemaStyle.BARE_WORDS;
import static dev.llmbulkhead.estimators.model.SchemaStyle.DECLARATION;
import static dev.llmbulkhead.estimators.model.SchemaStyle.UNSEEN;

import dev.llmbulkhead.estimators.media.ImagePrice;
import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.media.PagePrice;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.text.Vocabulary;

/** Google's models, by their published formulas and the usage that they report. */
final class GeminiModels {
  private GeminiModels() {}

  static void addTo(Prefixes<ModelProfile> models) {
    MediaPrices tiled = new MediaPrices(ImagePrice.geminiTiles(), PagePrice.flat(258), 32, 292, 0);
    ToolPrices bare = new ToolPrices(BARE_WORDS, 0, 0, 0, 0, GeminiModels::builtIn, BARE_WORDS, 0);
    // Up to 2.0 the braces and quotes of calls and results are not counted.
    models.add(profile(new Framing(0, 0, 0, -1, -2, 0), bare, tiled), "gemini-1", "gemini-2");
    models.add(
        profile(Framing.NONE, bare, tiled),
        "gemini-embedding",
        "embeddinggemma",
        "text-embedding-004",
        "text-embedding-005");

    Framing turns = new Framing(0, 0, 1, 4, 6, 0);
    ToolPrices declared =
        new ToolPrices(DECLARATION, 0, 0, 0, 13, GeminiModels::builtIn, UNSEEN, 0);
    // Recorded calls show one tile, whatever the image's size.
    models.add(
        profile(
            turns,
            declared,
            new MediaPrices((width, height, detail) -> 258, PagePrice.flat(258), 32, 292, 0)),
        "gemini-2-5");
    models.add(
        profile(
            turns,
            declared,
            new MediaPrices(ImagePrice.geminiResolution(), PagePrice.flat(560), 25, 95, 0)),
        "gemini");
    models.add(
        profile(
            new Framing(4, 1, 5, 6, 6, 0),
            declared,
            new MediaPrices((width, height, detail) -> 260, PagePrice.flat(1000), 7, 270, 0)),
        "gemma");
  }

  private static ModelProfile profile(Framing framing, ToolPrices tools, MediaPrices media) {
    return new ModelProfile(Vocabulary.GEMMA3, framing, tools, media);
  }

  private static int builtIn(String type) {
    if (type.startsWith("url")) {
      return 4000;
    }
    return type.startsWith("file") ? 1000 : type.startsWith("code") ? 300 : 100;
  }
}
