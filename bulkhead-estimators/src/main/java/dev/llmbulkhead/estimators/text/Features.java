package dev.llmbulkhead.estimators.text;

import java.util.SplittableRandom;

/**
 * What is known about each character of a text as it is read, as indexes into one table.
 *
 * <ul>
 *   <li>Its <em>gram</em> is a hash of the last few characters. Grams tell common words from rare
 *       ones, and so one language from another, and price runs of digits or white space.
 *   <li>Outside ASCII the <em>character</em> itself counts too, which prices ideographs, and
 *       scripts whose grams were never seen.
 * </ul>
 *
 * <p>The hash rolls through a history of four 16-bit lanes. Each character puts random bits into as
 * many lanes as it is to be remembered for, and each step shifts one lane out as the gram: two
 * instructions, with no multiplication. Any change here needs the tables fitted again.
 */
public final class Features {
  /** How many characters a gram covers at most. */
  public static final int CONTEXT = 4;

  /** The length of each part of a table: ASCII grams, other grams, characters. */
  public static final int PART = 1 << Character.SIZE;

  /** The length of a table. */
  public static final int SIZE = 3 * PART;

  private static final long[] CODES = new long[1 << Character.SIZE];

  static {
    SplittableRandom bits = new SplittableRandom(1);
    for (int c = 0; c < CODES.length; c++) {
      CODES[c] = bits.nextLong() >>> (Long.SIZE - Character.SIZE * gramLength(c));
    }
    // Tokenizers split digits by their number, not their value.
    for (int digit = '1'; digit <= '9'; digit++) {
      CODES[digit] = CODES['0'];
    }
  }

  private Features() {}

  /** Large alphabets get short grams, or the table would drown in rare ones. */
  private static int gramLength(int c) {
    if (c >= '0' && c <= '9') { // Enough to tell a third digit from a fourth.
      return CONTEXT;
    }
    return c < 0x1200 || (c >= 0x1780 && c < 0x2000) ? 3 : 2;
  }

  /** Returns the history after {@code c}. At the start of a text it is 0. */
  public static long next(long history, char c) {
    return (history >>> Character.SIZE) ^ CODES[c];
  }

  /** Returns whether {@code c} has an ASCII gram, or else another gram and a weight of its own. */
  public static boolean isAscii(char c) {
    return c < 0x80;
  }

  /** Returns the table index of a gram that ends in an ASCII character. */
  public static int asciiGramIndex(long history) {
    return (char) history;
  }

  /** Returns the table index of a gram that ends in any other character. */
  public static int otherGramIndex(long history) {
    return PART + (char) history;
  }

  /** Returns the table index of a character. */
  public static int charIndex(char c) {
    return 2 * PART + c;
  }
}
