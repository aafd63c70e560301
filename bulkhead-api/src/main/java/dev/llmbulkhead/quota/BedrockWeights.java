package dev.llmbulkhead.quota;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What Amazon Bedrock charges for an output token, by model: its "burndown rate". */
final class BedrockWeights {
  /** Matches both claude-opus-4-8 and claude-3-5-haiku, and takes no date for a minor version. */
  private static final Pattern CLAUDE =
      Pattern.compile("claude-(?:[a-z]+-)?(\\d{1,2})(?:-(\\d{1,2}))?(?!\\d)");

  private BedrockWeights() {}

  static int of(String model) {
    String id = model.toLowerCase(Locale.ROOT).replace('.', '-');
    Matcher claude = CLAUDE.matcher(id);
    if (!claude.find()) {
      return id.contains("gpt-5-6") ? 10 : 1;
    }
    int major = Integer.parseInt(claude.group(1));
    int minor = claude.group(2) == null ? 0 : Integer.parseInt(claude.group(2));
    return major >= 5 ? 10 : major == 4 && minor >= 8 ? 15 : 5;
  }
}
