package dev.llmbulkhead.simulator.quota;

/** Something that a provider rations. */
public enum Limit {
  /** Requests per period. */
  REQUESTS,
  /** Requests per 1,440 periods: a day, when the period is a minute. */
  REQUESTS_PER_DAY,
  /** Tokens per period, as the rule counts them. */
  TOKENS,
  /** Input tokens per period. */
  INPUT_TOKENS,
  /** Output tokens per period. */
  OUTPUT_TOKENS;

  boolean countsRequests() {
    return this == REQUESTS || this == REQUESTS_PER_DAY;
  }

  int periods() {
    return this == REQUESTS_PER_DAY ? 24 * 60 : 1;
  }
}
