package dev.llmbulkhead.wire.json;

/**
 * Passes JSON on without the tails of its long strings. Jackson holds each string whole, and one
 * string can be an image, or all the text that a stream has brought so far.
 */
final class StringClipper {
  private static final int AFTER_BACKSLASH = -1;

  @FunctionalInterface
  interface Sink {
    void accept(byte[] bytes, int from, int to);
  }

  private final int headBytes;
  private final Sink tails;
  private int allowance;
  private boolean inString;
  private int escapeLeft;
  private int length;
  private boolean clipping;
  private long clipped;

  /**
   * Creates a clipper.
   *
   * @param headBytes how much of every string is passed on
   * @param allowance how much is passed on beyond those heads, in all
   * @param tails gets what is left out
   */
  StringClipper(int headBytes, int allowance, Sink tails) {
    this.headBytes = headBytes;
    this.allowance = allowance;
    this.tails = tails;
  }

  void accept(byte[] bytes, int from, int to, Sink sink) {
    int start = from;
    for (int i = from; i < to; i++) {
      byte b = bytes[i];
      if (!inString) {
        inString = b == '"';
        length = 0;
      } else if (escapeLeft != 0) {
        escapeLeft = escapeLeft != AFTER_BACKSLASH ? escapeLeft - 1 : b == 'u' ? 4 : 0;
      } else if (b == '"') {
        inString = false;
        allowance = Math.max(0, allowance - Math.max(0, length - headBytes));
        if (clipping) {
          tails.accept(bytes, start, i);
          start = i;
          clipping = false;
        }
      } else {
        escapeLeft = b == '\\' ? AFTER_BACKSLASH : 0;
        if (clipping) {
          clipped++;
        } else if (++length > headBytes + allowance && mayCutBefore(b)) {
          sink.accept(bytes, start, i);
          start = i;
          clipping = true;
          clipped = 1;
        }
      }
    }
    (clipping ? tails : sink).accept(bytes, start, to);
  }

  boolean inString() {
    return inString;
  }

  /** Returns the bytes left out of the string that has just ended, an escape counting as one. */
  long takeClipped() {
    long bytes = clipped;
    clipped = 0;
    return bytes;
  }

  /** A character is not split, unless the bytes are no UTF-8 and none ever starts. */
  private boolean mayCutBefore(byte b) {
    return (b & 0xC0) != 0x80 || length > headBytes + allowance + 3;
  }
}
