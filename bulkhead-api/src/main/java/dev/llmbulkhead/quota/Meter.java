package dev.llmbulkhead.quota;

/** What a {@link Rate} counts. */
public enum Meter {
  /** Calls, whatever their size. */
  REQUESTS,
  /** Input and output tokens together, as the {@link ChargingRule} combines them. */
  TOKENS,
  /** Input tokens alone. */
  INPUT_TOKENS,
  /** Output tokens alone. */
  OUTPUT_TOKENS
}
