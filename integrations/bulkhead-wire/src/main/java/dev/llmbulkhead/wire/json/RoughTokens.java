package dev.llmbulkhead.wire.json;

/** Counts tokens roughly, for text that no estimator will see. */
public final class RoughTokens {
  // Tokens for each char, by the length of its UTF-8.
  static final double PER_BYTE = 0.25;
  private static final double TWO_BYTES = 0.35;
  private static final double THREE_BYTES = 0.7;
  private static final double[] BY_LENGTH = {PER_BYTE, TWO_BYTES, THREE_BYTES, 2 * THREE_BYTES};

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

  /**
   * Does the same for a string of JSON that is valid UTF-8, with no escape longer than a letter.
   */
  static double in(byte[] json, int from, int to) {
    double tokens = 0;
    for (int at = from; at < to; ) {
      int first = json[at] & 0xFF;
      int length = first < 0x80 ? 1 : Integer.numberOfLeadingZeros(~first << 24);
      tokens += BY_LENGTH[length - 1];
      at += first == '\\' ? 2 : length;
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
