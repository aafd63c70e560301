package dev.llmbulkhead.dedup;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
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

  private static final int GROUP_CHARS = 8;
  private static final long ALL_WIDE = -1;
  private static final long HIGH_BYTES = 0xFF00FF00FF00FF00L;
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);

  /** How many chars of mixed text are handled at once: with their bits they fit in the buffer. */
  private static final int WINDOW_CHARS = BUFFER_BYTES / 2 - GROUP_CHARS;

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
   * Writes text in groups of eight chars: eight bytes for a group that is all Latin-1, else
   * sixteen. So a few curly quotes do not double the hashing of English. Ahead of each window goes
   * a bit for each of its groups that says which.
   */
  private void mixed(String text) {
    char[] chars = new char[Math.min(WINDOW_CHARS, text.length() + GROUP_CHARS)];
    for (int from = 0; from < text.length(); from += WINDOW_CHARS) {
      int length = Math.min(text.length() - from, WINDOW_CHARS);
      int groups = Math.ceilDiv(length, GROUP_CHARS);
      text.getChars(from, from + length, chars, 0);
      Arrays.fill(chars, length, groups * GROUP_CHARS, '\0');
      int bytes = 2 * groups * GROUP_CHARS;
      makeRoom(Long.BYTES + bytes);
      ByteBuffer.wrap(buffer, filled + Long.BYTES, bytes)
          .order(LITTLE_ENDIAN)
          .asCharBuffer()
          .put(chars, 0, groups * GROUP_CHARS);
      if (looksWide(chars, length)) {
        LONGS.set(buffer, filled, ALL_WIDE);
        filled += Long.BYTES + bytes;
      } else {
        pack(groups);
      }
    }
  }

  /** Text in another script has no groups to pack, and a small sample shows it. */
  private static boolean looksWide(char[] chars, int length) {
    int wide = 0;
    for (int i = 0; i < 8; i++) {
      wide += chars[i * length / 8] > 0xFF ? 1 : 0;
    }
    return wide > 2;
  }

  /** Packs in place the groups that lie just past the room for their bits. */
  private void pack(int groups) {
    long wideGroups = 0;
    int from = filled + Long.BYTES;
    int to = from;
    for (int group = 0; group < groups; group++) {
      long first = (long) LONGS.get(buffer, from + 16 * group);
      long second = (long) LONGS.get(buffer, from + 16 * group + 8);
      // Done without a branch, which would be mispredicted at every curly quote.
      long high = (first | second) & HIGH_BYTES;
      long wide = (high | -high) >> 63;
      LONGS.set(buffer, to, first | ((second << 8) & ~wide));
      LONGS.set(buffer, to + 8, second);
      to += 8 + ((int) wide & 8);
      wideGroups = (wideGroups << 1) - wide;
    }
    LONGS.set(buffer, filled, wideGroups);
    filled = to;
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
