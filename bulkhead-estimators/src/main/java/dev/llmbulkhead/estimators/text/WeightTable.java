package dev.llmbulkhead.estimators.text;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Estimates one tokenizer's count by adding a fitted weight for each of the {@link Features}. */
public final class WeightTable implements TextCounter {
  /** The weight of one token. */
  public static final int UNIT = 256;

  /** Short, so that a sample visits many places, yet long beside the context that it needs. */
  private static final int WINDOW = 48;

  /** No tokenizer has a token of more characters. */
  private static final int LONGEST_TOKEN = 128;

  /** No token is shorter than a byte of UTF-8. */
  private static final double MOST_BYTES_PER_CHAR = 3;

  /** Text is copied in pieces of this size: a loop over an array is twice as fast as charAt. */
  private static final int BUFFER_CHARS = 256;

  private static final int LEAD = Features.CONTEXT - 1;
  private static final int GOLDEN_RATIO = 0x9E3779B9;

  private final short[] weights;

  /** Takes over {@code weights}, one for each of the {@link Features}. */
  public WeightTable(short[] weights) {
    if (weights.length != Features.SIZE) {
      throw new IllegalArgumentException(
          "a table has " + Features.SIZE + " weights, not " + weights.length);
    }
    this.weights = weights;
  }

  /** Reads what {@link #write} wrote. */
  public static WeightTable read(InputStream in) throws IOException {
    byte[] bytes = new GZIPInputStream(in).readAllBytes();
    short[] weights = new short[bytes.length / Short.BYTES];
    ByteBuffer.wrap(bytes).asShortBuffer().get(weights);
    return new WeightTable(weights);
  }

  /** Writes the weights as gzipped big-endian shorts, and closes the stream. */
  public void write(OutputStream out) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(weights.length * Short.BYTES);
    bytes.asShortBuffer().put(weights);
    try (var zipped = new GZIPOutputStream(out)) {
      zipped.write(bytes.array());
    }
  }

  /** Returns at least 1, unless the text is empty. */
  @Override
  public double tokens(String text, double share) {
    int length = text.length();
    int windows = share >= 1 ? length : (int) Math.ceil(length * share / WINDOW);
    double weight = windows < length / (WINDOW + LEAD) ? sample(text, windows) : readAll(text);
    return Math.clamp(
        weight / UNIT, Math.ceilDiv(length, LONGEST_TOKEN), MOST_BYTES_PER_CHAR * length);
  }

  private double readAll(String text) {
    char[] buffer = new char[Math.min(text.length(), BUFFER_CHARS)];
    long sum = 0;
    for (int from = 0, to; from < text.length(); from = to) {
      int lead = from == 0 ? 0 : LEAD;
      to = from + Math.min(text.length() - from, buffer.length - lead);
      sum += weigh(text, from, to, lead, buffer);
    }
    return (double) sum;
  }

  /**
   * Reads one window from each of equal stretches, placed unevenly lest it follow a table's rows.
   */
  private double sample(String text, int windows) {
    char[] buffer = new char[LEAD + WINDOW];
    int length = text.length();
    long stretch = ((long) (length - LEAD) << 16) / windows; // In 65,536ths of a character.
    long slack = (stretch >>> 16) - WINDOW;
    int phase = length * GOLDEN_RATIO;
    long sum = 0;
    for (int i = 0; i < windows; i++) {
      phase = phase * 1_664_525 + GOLDEN_RATIO;
      int from = LEAD + (int) (((i * stretch) >>> 16) + ((slack * (phase >>> 16)) >>> 16));
      sum += weigh(text, from, from + WINDOW, LEAD, buffer);
    }
    return (double) sum * length / ((double) windows * WINDOW);
  }

  /** Weighs a range, in the context of the {@code lead} characters before it. */
  private int weigh(String text, int from, int to, int lead, char[] buffer) {
    short[] table = weights;
    if (table.length != Features.SIZE) {
      throw new AssertionError(); // Lets the JIT drop the bounds checks below.
    }
    text.getChars(from - lead, to, buffer, 0);
    long history = 0;
    if (lead > 0) {
      history = Features.next(Features.next(Features.next(0, buffer[0]), buffer[1]), buffer[2]);
    }
    int sum = 0;
    int end = lead + to - from;
    int i = lead;
    // Most text is ASCII. The JIT compiles a loop of its own for it more tightly.
    for (; i < end; i++) {
      char c = buffer[i];
      if (!Features.isAscii(c)) {
        break;
      }
      history = Features.next(history, c);
      sum += table[Features.asciiGramIndex(history)];
    }
    for (; i < end; i++) {
      char c = buffer[i];
      history = Features.next(history, c);
      if (Features.isAscii(c)) {
        sum += table[Features.asciiGramIndex(history)];
      } else {
        sum += table[Features.otherGramIndex(history)] + table[Features.charIndex(c)];
      }
    }
    return sum;
  }
}
