package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.quota.ChargingRule;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What providers take for the output cap of a request that has none. */
final class MissingCaps {
  /** The most that models can write. The first name that a model's id contains decides. */
  private static final List<Map.Entry<String, Integer>> LONGEST_OUTPUTS =
      List.of(
          Map.entry("claude-3-7", 64_000),
          Map.entry("claude-3-5", 8_192),
          Map.entry("claude-3-", 4_096),
          Map.entry("opus-4-1", 32_000),
          Map.entry("opus-4-2025", 32_000),
          Map.entry("opus-4-5", 64_000),
          Map.entry("opus", 128_000),
          Map.entry("claude", 64_000),
          Map.entry("nova", 10_000));

  /** An inference profile's ARN shows no model. Most that are called through one are this large. */
  private static final int OF_UNSEEN_MODEL = 64_000;

  private MissingCaps() {}

  /** Returns the cap that a rule's provider assumes, or -1 if the bulkhead's default stands. */
  static long assumedBy(ChargingRule rule, String model) {
    if (rule.basis() == ChargingRule.Basis.LARGER_OF_BOTH) {
      return 0;
    }
    boolean bedrock =
        rule.basis() == ChargingRule.Basis.INPUT_PLUS_CAP
            && rule.refunds()
            && rule.cacheReadsFree();
    if (!bedrock) {
      return -1;
    }
    String id = model.toLowerCase(Locale.ROOT).replace('.', '-');
    for (Map.Entry<String, Integer> longest : LONGEST_OUTPUTS) {
      if (id.contains(longest.getKey())) {
        return longest.getValue();
      }
    }
    return id.contains("application-inference-profile") ? OF_UNSEEN_MODEL : -1;
  }
}
