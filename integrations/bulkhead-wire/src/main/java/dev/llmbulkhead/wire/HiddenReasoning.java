package dev.llmbulkhead.wire;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * OpenAI bills reasoning that no reply shows, so an estimate from the text alone is far too low.
 */
final class HiddenReasoning {
  /** Nine in ten recorded replies of these models used no more. */
  private static final long TOKENS = 768;

  private static final Pattern CAN =
      Pattern.compile("(?i)(.{0,100}[/.])?(o[1-9]|gpt-[5-9])(?!.*-chat).*");

  /** From gpt-5.1 to gpt-5.4, a model reasons only if it is asked to. */
  private static final Pattern ONLY_IF_ASKED =
      Pattern.compile("(?i).{0,101}gpt-5\\.[1-4](?!.*-(pro|codex)).*");

  private HiddenReasoning() {}

  /**
   * Returns an estimate of a reply's usage with the reasoning that it probably had.
   *
   * @param served the model that the reply named, or "" if it named none
   */
  static TokenUsage addedTo(TokenUsage shown, LlmRequest request, String served) {
    String model = served.isEmpty() ? request.model().orElse("") : served;
    if (shown.input() > 0 || shown.output() == 0 || !reasons(model, effortOf(request))) {
      return shown;
    }
    long most = Math.min(request.maxTokens().orElse(Integer.MAX_VALUE), Integer.MAX_VALUE);
    long hidden =
        Math.clamp(most * request.choices() - shown.output(), 0, TOKENS * request.choices());
    return TokenUsage.of(0, shown.output() + hidden)
        .withReasoning(hidden)
        .withWebSearches(shown.webSearches());
  }

  private static boolean reasons(String model, @Nullable Object effort) {
    return CAN.matcher(model).matches()
        && (effort == null
            ? !ONLY_IF_ASKED.matcher(model).matches()
            : !effort.equals("none") && !effort.equals("minimal"));
  }

  private static @Nullable Object effortOf(LlmRequest request) {
    return request.params().get("reasoning") instanceof Map<?, ?> reasoning
        ? reasoning.get("effort")
        : request.params().get("reasoning_effort");
  }
}
