package dev.llmbulkhead.estimators.model;

import static dev.llmbulkhead.estimators.model.SchemaStyle.SPACED_JSON;

import dev.llmbulkhead.estimators.media.ImagePrice;
import dev.llmbulkhead.estimators.media.MediaPrices;
import dev.llmbulkhead.estimators.media.PagePrice;
import dev.llmbulkhead.estimators.model.ModelProfile.Framing;
import dev.llmbulkhead.estimators.model.ModelProfile.ToolPrices;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.estimators.text.Vocabulary;

/**
 * Anthropic's models. Their tokenizers are not public, so text is weighed as cl100k and scaled to
 * the usage that they report; the Javadoc of {@code dev.llmbulkhead.estimate} says how sure that
 * is.
 */
final class ClaudeModels {
  private static final TextCounter BEFORE_4_7 = Vocabulary.CL100K.times(1.1);
  private static final TextCounter FROM_4_7 = Vocabulary.CL100K.times(1.4);

  private static final MediaPrices EARLIER_MEDIA =
      new MediaPrices(ImagePrice.claude(1568, 1568), new PagePrice(1570, 930, 1.1), 32, 300, 650);
  static final MediaPrices LATER_MEDIA =
      new MediaPrices(ImagePrice.claude(2576, 4784), new PagePrice(1800, 1200, 1.4), 32, 300, 650);

  private ClaudeModels() {}

  static void addTo(Prefixes<ModelProfile> models) {
    models.add(earlier(264, 340), "claude-3", "claude-2", "claude-v2", "claude-instant");
    models.add(earlier(294, 261), "claude-3-5-sonnet");
    models.add(
        earlier(313, 315),
        "claude-3-7",
        "claude-3-5-sonnet-20241022",
        "claude-3-5-sonnet-latest",
        "claude-3-5-sonnet-v2",
        "claude-4");
    for (String size : new String[] {"haiku", "sonnet", "opus"}) {
      String name = "claude-" + size;
      models.add(earlier(313, 315), name + "-4");
      models.add(earlier(496, 588), name + "-4-5", "claude-4-5-" + size);
      models.add(earlier(497, 589), name + "-4-6", "claude-4-6-" + size);
      models.add(later(675, 804), name + "-4-7", "claude-4-7-" + size);
      models.add(later(290, 410), name + "-4-8", name + "-4-9", "claude-4-8-" + size);
    }
    models.add(later(354, 474), "claude-sonnet-5");
    // A Claude that is not listed is taken for a new one, which is also the cautious guess.
    models.add(later(286, 406), "claude", "claude-sonnet-5-5");
  }

  private static ModelProfile earlier(int toolPrompt, int forcedToolPrompt) {
    return new ModelProfile(
        BEFORE_4_7,
        new Framing(4, 0, 3, 35, 12, 29),
        tools(toolPrompt, forcedToolPrompt),
        EARLIER_MEDIA);
  }

  private static ModelProfile later(int toolPrompt, int forcedToolPrompt) {
    return new ModelProfile(
        FROM_4_7,
        new Framing(3, 0, 3, 35, 12, 0),
        tools(toolPrompt, forcedToolPrompt),
        LATER_MEDIA);
  }

  private static ToolPrices tools(int prompt, int forcedPrompt) {
    return new ToolPrices(
        SPACED_JSON, prompt, forcedPrompt, 0, 15, ClaudeModels::builtIn, SPACED_JSON, 130);
  }

  private static int builtIn(String type) {
    if (type.equals("code_execution_20250522")) {
      return 1300; // It runs only Python, and so has a shorter prompt.
    }
    return switch (type.replaceFirst("_\\d{8}$", "")) {
      case "tool_search_tool_bm25", "tool_search_tool_regex" -> 200;
      case "bash" -> 300;
      case "text_editor" -> 850;
      case "code_execution", "advisor", "computer" -> 4200;
      case "browser", "web_fetch" -> 6600;
      case "web_search" -> 10_000;
      default -> 1000;
    };
  }
}
