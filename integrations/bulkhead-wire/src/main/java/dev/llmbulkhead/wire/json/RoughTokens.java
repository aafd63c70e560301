package dev.llmbulkhead.wire.json;

/** Counts tokens roughly, for text that no estimator will see. */
public final class RoughTokens {
  // Tokens for each char, by the length of its UTF-8.
  static final double PER_BYTE = 0.25;
  private static final double TWO_BYTES = 0.35;
  private static final double THREE_BYTES = 0.7;

  /** No word is this long, and no encoded file shorter. */
  private static final int ENCODED_CHARS = 200;

  private RoughTokens() {}

  static double in(String text) {
    double tokens = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      tokens += c < 0x80 ? PER_BYTE : c < 0x800 ? TWO_BYTES : THREE_BYTES;
    }
    return tokens;
  }

  /** Says whether a string starts as base64 does, and so is no text. */
  public static boolean looksEncoded(String text) {
    return text.length() >= ENCODED_CHARS
        && (text.startsWith("data:")
            || text.chars()
                .limit(ENCODED_CHARS)
                .allMatch(
                    c -> c < 0x80 && (Character.isLetterOrDigit(c) || "+/-_".indexOf(c) >= 0)));
  }
}
