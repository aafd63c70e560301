package dev.llmbulkhead.dedup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.CharsetEncoder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.jspecify.annotations.Nullable;

/**
 * Feeds numbers, text and bytes to SHA-256, each in a form that says where it ends.
 *
 * <p>Hashing is most of a key's cost, so the forms are short and are made by bulk copies. Text is
 * not UTF-8, which is slow to produce and turns every unpaired surrogate into {@code ?}.
 */
final class Digester {
  private static final int BUFFER_BYTES = 512;
  private static final int MAX_NUMBER_BYTES = 10;

  private static final int NULL_TEXT = 0;
  private static final int NARROW_TEXT = 1;
  private static final int MIXED_TEXT = 2;

  /** More runs than this in a window save less hashing than they cost to find. */
  private static final int MAX_RUNS = 6;

  /** How many chars of mixed text are handled at once: in any form they fit in the buffer. */
  private static final int WINDOW_CHARS = BUFFER_BYTES / 2 - (MAX_RUNS + 1);

  /** No run is this long. */
  private static final byte REST_IS_WIDE = (byte) 255;

  private final MessageDigest sha256 = newSha256();
  private final byte[] buffer = new byte[BUFFER_BYTES];
  private int filled;

  /** Writes seven bits a byte, so that tags and most lengths take one. */
  void number(long value) {
    makeRoom(MAX_NUMBER_BYTES);
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      buffer[filled++] = (byte) (rest | 0x80);
    }
    buffer[filled++] = (byte) rest;
  }

  void bytes(ByteBuffer bytes) {
    number(bytes.remaining());
    flush();
    sha256.update(bytes);
  }

  void text(@Nullable String text) {
    if (text == null) {
      number(NULL_TEXT);
    } else if (isLatin1(text)) {
      number((long) text.length() << 2 | NARROW_TEXT);
      narrow(text);
    } else {
      number((long) text.length() << 2 | MIXED_TEXT);
      mixed(text);
    }
  }

  byte[] finish() {
    flush();
    return sha256.digest();
  }

  /** The JIT drops this loop for a string that is stored as Latin-1. */
  private static boolean isLatin1(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) > 0xFF) {
        return false;
      }
    }
    return true;
  }

  @SuppressWarnings("deprecation") // It keeps each char's low byte, which here is the whole char.
  private void narrow(String text) {
    for (int from = 0; from < text.length(); ) {
      makeRoom(1);
      int count = Math.min(text.length() - from, BUFFER_BYTES - filled);
      text.getBytes(from, from + count, buffer, filled);
      filled += count;
      from += count;
    }
  }

  /**
   * Writes each window as runs (a length, that many chars of one byte, one char of two), and then
   * any rest at two bytes a char. So a few curly quotes do not double the hashing of English.
   */
  private void mixed(String text) {
    CharBuffer window = CharBuffer.allocate(Math.min(text.length(), WINDOW_CHARS));
    char[] chars = window.array();
    ByteBuffer out = ByteBuffer.wrap(buffer).order(ByteOrder.LITTLE_ENDIAN);
    CharsetEncoder latin1 = null;
    for (int from = 0; from < text.length(); from += window.limit()) {
      int length = Math.min(text.length() - from, WINDOW_CHARS);
      text.getChars(from, from + length, chars, 0);
      window.clear().limit(length);
      makeRoom(2 * length + 2 * (MAX_RUNS + 1));
      out.position(filled);
      int runsLeft = looksWide(chars, length) ? 0 : MAX_RUNS;
      for (; runsLeft > 0 && window.hasRemaining(); runsLeft--) {
        latin1 = latin1 != null ? latin1 : ISO_8859_1.newEncoder();
        int lengthAt = out.position();
        latin1.encode(window, out.position(lengthAt + 1), false);
        buffer[lengthAt] = (byte) (out.position() - lengthAt - 1);
        if (window.hasRemaining()) {
          out.putChar(window.get());
        }
      }
      filled = out.position();
      if (window.hasRemaining()) {
        int rest = window.remaining();
        out.put(REST_IS_WIDE).asCharBuffer().put(chars, window.position(), rest);
        filled += 1 + 2 * rest;
      }
    }
  }

  private static boolean looksWide(char[] chars, int length) {
    int wide = 0;
    for (int i = 0; i < 4; i++) {
      wide += chars[i * length / 4] > 0xFF ? 1 : 0;
    }
    return wide >= 2;
  }

  private void makeRoom(int bytes) {
    if (BUFFER_BYTES - filled < bytes) {
      flush();
    }
  }

  private void flush() {
    sha256.update(buffer, 0, filled);
    filled = 0;
  }

  private static MessageDigest newSha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every Java platform must have SHA-256", e);
    }
  }
}
