package dev.llmbulkhead.simulator.quota;

import static dev.llmbulkhead.simulator.quota.Limit.INPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.OUTPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.REQUESTS;
import static dev.llmbulkhead.simulator.quota.Limit.REQUESTS_PER_DAY;
import static dev.llmbulkhead.simulator.quota.Limit.TOKENS;

import java.util.Set;

/** How one provider charges its quota. */
public enum QuotaRule {
  /** Takes the larger of the cap and an input estimate, for good. Refills continuously. */
  OPENAI,

  /**
   * Takes an input estimate plus the cap, for good. Tokens are counted in fixed windows of a
   * period, and requests also in windows of a sixth of one.
   */
  AZURE,

  /**
   * Takes an estimate of the uncached input and corrects it at the end. Output is taken as it is
   * produced, and calls are refused while that bucket is empty. Refills continuously.
   */
  ANTHROPIC,

  /** Takes the input alone. The day is a fixed window. */
  GEMINI,

  /** Takes uncached input plus the cap, and settles at that input plus output times a factor. */
  BEDROCK;

  Set<Limit> limits() {
    return switch (this) {
      case OPENAI, AZURE, BEDROCK -> Set.of(REQUESTS, TOKENS);
      case ANTHROPIC -> Set.of(REQUESTS, INPUT_TOKENS, OUTPUT_TOKENS);
      case GEMINI -> Set.of(REQUESTS, REQUESTS_PER_DAY, INPUT_TOKENS);
    };
  }

  /** Tells whether a refused call still uses up a request. */
  boolean countsFailedCalls() {
    return this == OPENAI || this == AZURE || this == GEMINI;
  }

  long onArrival(Limit limit, Demand demand) {
    if (limit.countsRequests()) {
      return 1;
    }
    return switch (this) {
      case OPENAI -> Math.max(demand.estimatedInput(), demand.outputCap());
      case AZURE -> demand.estimatedInput() + demand.capOrModelLimit();
      case ANTHROPIC -> limit == OUTPUT_TOKENS ? 0 : demand.estimatedUncachedInput();
      case GEMINI -> demand.inputTokens();
      case BEDROCK -> demand.uncachedInput() + demand.capOrModelLimit();
    };
  }

  long atEnd(Limit limit, Demand demand, long output, int outputFactor) {
    if (limit.countsRequests()) {
      return 1;
    }
    return switch (this) {
      case OPENAI, AZURE, GEMINI -> onArrival(limit, demand);
      case ANTHROPIC -> limit == OUTPUT_TOKENS ? output : demand.uncachedInput();
      case BEDROCK -> demand.uncachedInput() + output * outputFactor;
    };
  }
}
