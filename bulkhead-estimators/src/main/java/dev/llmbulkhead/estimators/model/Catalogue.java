package dev.llmbulkhead.estimators.model;

import java.util.Optional;
import java.util.regex.Pattern;

/** The models that are known. To add one, add its prefix to its maker's class. */
public final class Catalogue {
  private static final Prefixes<ModelProfile> MODELS = new Prefixes<>();

  private static final Pattern MAKER =
      Pattern.compile(
          "(?i)mistralai/|mistral\\.(?=[a-z]+ral)|meta-llama/|meta-(?=llama)|deepseek(-ai)?/(?=deepseek)");

  static {
    OpenAiModels.addTo(MODELS);
    ClaudeModels.addTo(MODELS);
    GeminiModels.addTo(MODELS);
    OtherModels.addTo(MODELS);
  }

  private Catalogue() {}

  /** Returns the profile of a known model. */
  public static Optional<ModelProfile> find(String id) {
    // Bedrock and OpenRouter put the maker first, and these makers' names are a model's too.
    return MODELS.find(MAKER.matcher(id).replaceFirst(""));
  }

  /** Returns the profile for any other model, which errs on the high side. */
  public static ModelProfile cautious() {
    return OtherModels.UNKNOWN;
  }
}
