package dev.llmbulkhead.estimators.text;

/** Gives the tokens in a text, unrounded so that many short texts add up truly. */
@FunctionalInterface
public interface TextCounter {
  /**
   * Returns the tokens in {@code text}.
   *
   * @param share how much of the text need be read, from {@link #shareToRead}
   */
  double tokens(String text, double share);

  /**
   * Returns the share of a request's text that is read, given its whole length: all of up to 6,144
   * characters, then that many, and past 100,000 an amount that grows with the square root.
   */
  static double shareToRead(long length) {
    return length <= 6144 ? 1 : Math.max(6144, 19.4 * Math.sqrt((double) length)) / length;
  }

  /** Returns a counter for a tokenizer that makes {@code factor} times as many tokens. */
  default TextCounter times(double factor) {
    return (text, share) -> factor * tokens(text, share);
  }
}
