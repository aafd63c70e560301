package dev.llmbulkhead.wire.json;

/**
 * Passes JSON on without the tails of its long strings. Jackson holds each string whole, and one
 * string of a reply can be an image, or all the text that a stream has brought so far.
 */
final class StringClipper {
  static final int MAX_STRING_BYTES = 8192;

  private static final int AFTER_BACKSLASH = -1;

  @FunctionalInterface
  interface Sink {
    void accept(byte[] bytes, int from, int to);
  }

  private boolean inString;
  private int escapeLeft;
  private int length;
  private boolean clipping;
  private long clipped;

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
        start = clipping ? i : start;
        clipping = false;
      } else {
        escapeLeft = b == '\\' ? AFTER_BACKSLASH : 0;
        if (clipping) {
          clipped++;
        } else if (++length > MAX_STRING_BYTES && startsCharacter(b)) {
          sink.accept(bytes, start, i);
          clipping = true;
        }
      }
    }
    if (!clipping) {
      sink.accept(bytes, start, to);
    }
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

  private static boolean startsCharacter(byte b) {
    return (b & 0xC0) != 0x80;
  }
}
