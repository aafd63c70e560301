package dev.llmbulkhead.clients;

import java.util.Map;

/** What a scenario asks of a model, in no client's terms. */
record Ask(
    String model, String prompt, boolean streamed, Round round, Map<String, String> headers) {
  static final String MODEL = "test-model";
  static final int MAX_TOKENS = 100;

  /** The place in a tool loop. */
  enum Round {
    NO_TOOLS,
    OFFERS_TOOL,
    BRINGS_RESULT
  }

  static Ask plain() {
    return new Ask(MODEL, "hello", false, Round.NO_TOOLS, Map.of());
  }

  static Ask stream() {
    return plain().streamed(true);
  }

  Ask streamed(boolean streamed) {
    return new Ask(model, prompt, streamed, round, headers);
  }

  Ask of(String model) {
    return new Ask(model, prompt, streamed, round, headers);
  }

  Ask in(Round round) {
    return new Ask(model, prompt, streamed, round, headers);
  }

  Ask with(Map<String, String> headers) {
    return new Ask(model, prompt, streamed, round, headers);
  }
}
