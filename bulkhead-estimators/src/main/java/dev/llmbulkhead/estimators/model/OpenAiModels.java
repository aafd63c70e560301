package dev.llmbulkhead.estimators.model;

import static dev.llmbulkhead.estimators.model.SchemaStyle.COMPACT_JSON;
import static dev.llmbulkhead.estimators.model.SchemaStyle.TYPESCRIPT;

import dev.llmbulkhead.estimators.media.ImagePrice;
import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.media.PagePrice;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.text.Vocabulary;

/** OpenAI's models, by their published formulas and the usage that they report. */
final class OpenAiModels {
  private static final Framing CHAT = new Framing(3, 4, 4, 3, 3, 0);
  private static final Framing REASONING = new Framing(2, 4, 4, 6, 5, 0);
  private static final Framing HARMONY = new Framing(67, 7, 4, 10, 8, 0);

  private static final ToolPrices CHAT_TOOLS = tools(12, 0);
  private static final ToolPrices REASONING_TOOLS = tools(13, 78);

  private static final int NO_SHRINKING = 30_000;

  private OpenAiModels() {}

  static void addTo(Prefixes<ModelProfile> models) {
    ImagePrice tiles = ImagePrice.tiles(85, 170);
    models.add(
        new ModelProfile(Vocabulary.CL100K, CHAT, CHAT_TOOLS, media(tiles)),
        "gpt-3",
        "gpt-35",
        "gpt-4");
    models.add(
        chat(tiles),
        "gpt-4o",
        "chatgpt",
        "gpt-4-1",
        "gpt-41",
        "gpt-4-5",
        "gpt-audio",
        "gpt-realtime",
        "computer-use");
    models.add(chat(ImagePrice.tiles(2833, 5667)), "gpt-4o-mini");
    models.add(chat(smallPatches(1.62)), "gpt-4-1-mini", "gpt-41-mini");
    models.add(chat(smallPatches(2.46)), "gpt-4-1-nano", "gpt-41-nano");
    models.add(reasoning(ImagePrice.tiles(75, 150)), "o1", "o3");
    models.add(reasoning(smallPatches(1.72)), "o4", "codex-mini");
    models.add(reasoning(ImagePrice.tiles(70, 140)), "gpt-5");
    models.add(reasoning(smallPatches(1.5)), "gpt-5-nano", "gpt-5-4-nano");
    models.add(reasoning(smallPatches(1.2)), "gpt-5-mini", "gpt-5-2", "gpt-5-3", "gpt-5-4-mini");
    models.add(reasoning(ImagePrice.patches(1.2, 2500, 2500, 10_000)), "gpt-5-4", "gpt-5-5");
    models.add(
        reasoning(ImagePrice.patches(1.2, NO_SHRINKING, 2500, NO_SHRINKING)), "gpt-5-6", "gpt-6");
    models.add(new ModelProfile(Vocabulary.O200K, HARMONY, tools(30, 0), media(tiles)), "gpt-oss");
    models.add(
        new ModelProfile(Vocabulary.CL100K, Framing.NONE, CHAT_TOOLS, media(tiles)),
        "text-embedding",
        "embedding",
        "gpt-3-5-turbo-instruct",
        "gpt-35-turbo-instruct",
        "davinci-002",
        "babbage-002");
  }

  private static ModelProfile chat(ImagePrice image) {
    return new ModelProfile(Vocabulary.O200K, CHAT, CHAT_TOOLS, media(image));
  }

  private static ModelProfile reasoning(ImagePrice image) {
    return new ModelProfile(Vocabulary.O200K, REASONING, REASONING_TOOLS, media(image));
  }

  private static ImagePrice smallPatches(double factor) {
    return ImagePrice.patches(factor, 1536, 1536, 1536);
  }

  private static MediaPrices media(ImagePrice image) {
    return new MediaPrices(image, new PagePrice(200, 800, 1), 10, 300, 650);
  }

  private static ToolPrices tools(int prompt, int chatPrompt) {
    return new ToolPrices(
        TYPESCRIPT, prompt, prompt, chatPrompt, 8, OpenAiModels::builtIn, COMPACT_JSON, 5);
  }

  private static int builtIn(String type) {
    if (type.contains("web_search")) {
      return 8500;
    }
    return switch (type) {
      case "tool_search" -> 400;
      case "code_interpreter", "file_search" -> 3000;
      default -> 1000;
    };
  }
}
