package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.ChargingRule;
import java.util.Locale;
import java.util.Optional;

/** Who serves an API, which decides how calls are charged whatever their format. */
public enum Provider {
  OPENAI,
  AZURE,
  GROQ,
  ANTHROPIC,
  GEMINI,
  BEDROCK;

  /** Returns the provider that a host is known to be, else {@code otherwise}. */
  public static Provider ofHost(String host, Provider otherwise) {
    String name = host.toLowerCase(Locale.ROOT);
    if (name.endsWith(".azure.com") || name.endsWith(".azure-api.net")) {
      return otherwise == OPENAI ? AZURE : otherwise;
    }
    if (name.endsWith(".googleapis.com")) {
      return otherwise == OPENAI ? GEMINI : otherwise;
    }
    if (name.startsWith("bedrock")) {
      return BEDROCK;
    }
    return name.endsWith(".groq.com") ? GROQ : otherwise;
  }

  /** Behind a proxy, only the headers tell these from OpenAI. */
  Provider orAsShownBy(ReplyHeaders headers) {
    if (this != OPENAI) {
      return this;
    }
    if (headers.isAzures()) {
      return AZURE;
    }
    return headers.isGroqs() ? GROQ : this;
  }

  /** Says whether replies state no limits, so that nothing else would bring its rule along. */
  boolean sendsNoLimits() {
    return this == GEMINI || this == BEDROCK;
  }

  /** Says whether its quotas leave cache reads out. */
  public boolean hasFreeCacheReads() {
    return rule("").filter(ChargingRule::cacheReadsFree).isPresent();
  }

  Optional<ChargingRule> rule(String model) {
    return switch (this) {
      case OPENAI -> Optional.of(ChargingRule.OPENAI);
      case AZURE -> Optional.of(ChargingRule.AZURE);
      case GROQ -> Optional.empty();
      case ANTHROPIC -> Optional.of(ChargingRule.ANTHROPIC);
      case GEMINI -> Optional.of(ChargingRule.GEMINI);
      case BEDROCK -> Optional.of(ChargingRule.BEDROCK.forModel(model));
    };
  }
}
