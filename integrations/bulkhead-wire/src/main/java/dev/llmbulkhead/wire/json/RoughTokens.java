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
    int pastAscii = 0;
    int pastTwoBytes = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      pastAscii += c < 0x80 ? 0 : 1;
      pastTwoBytes += c < 0x800 ? 0 : 1;
    }
    return of(text.length() - pastAscii, pastAscii - pastTwoBytes, pastTwoBytes);
  }

  /**
   * Does the same for a string of JSON that is valid UTF-8, with no escape longer than a letter.
   */
  static double in(byte[] json, int from, int to) {
    int[] byLength = new int[4];
    for (int at = from; at < to; ) {
      int first = json[at] & 0xFF;
      int length = first < 0x80 ? 1 : Integer.numberOfLeadingZeros(~first << 24);
      byLength[length - 1]++;
      at += first == '\\' ? 2 : length;
    }
    return of(byLength[0], byLength[1], byLength[2] + 2 * byLength[3]);
  }

  private static double of(int ascii, int twoBytes, int threeBytes) {
    return ascii * PER_BYTE + twoBytes * TWO_BYTES + threeBytes * THREE_BYTES;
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
