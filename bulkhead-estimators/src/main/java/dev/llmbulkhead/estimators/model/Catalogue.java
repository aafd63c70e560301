package dev.llmbulkhead.estimators.model;

import java.util.Optional;

/** The models that are known. To add one, add its prefix to its maker's class. */
public final class Catalogue {
  private static final Prefixes<ModelProfile> MODELS = new Prefixes<>();

  static {
    OpenAiModels.addTo(MODELS);
    ClaudeModels.addTo(MODELS);
    GeminiModels.addTo(MODELS);
    OtherModels.addTo(MODELS);
  }

  private Catalogue() {}

  /** Returns the profile of a known model. */
  public static Optional<ModelProfile> find(String id) {
    return MODELS.find(id);
  }

  /** Returns the profile for any other model, which errs on the high side. */
  public static ModelProfile cautious() {
    return OtherModels.UNKNOWN;
  }
}
