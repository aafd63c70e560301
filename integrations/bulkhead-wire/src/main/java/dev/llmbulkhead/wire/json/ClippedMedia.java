package dev.llmbulkhead.wire.json;

import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.PdfMeter;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Measures base64 that is too long to keep, as a body's bytes go by. A PDF may have its pages
 * anywhere, so all of it is read, from before it is known to be too long.
 */
final class ClippedMedia {
  /** "%PDF-" in base64, as the low bytes of a {@code long}. */
  private static final long PDF_START = 0x4A_56_42_45_52_69_30L;

  private static final long START_MASK = (1L << 56) - 1;
  private static final int AFTER_BACKSLASH = -1;
  private static final int ESCAPE_DIGITS = 4;

  private static final int[] DIGITS =
      IntStream.range(0, 128)
          .map(c -> c == '-' ? '+' : c == '_' ? '/' : c)
          .map("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"::indexOf)
          .toArray();

  private long recent;
  private @Nullable PdfMeter reading;
  private @Nullable PdfMeter clipped;
  private int escapeLeft;
  private int escaped;
  private int bits;
  private int bitCount;

  /** Takes the next bytes of the body, which are either kept or the tail of a string. */
  void accept(byte[] bytes, int from, int to, boolean tail) {
    if (tail) {
      clipped = reading;
      if (reading == null) {
        return;
      }
    }
    for (int i = from; i < to; i++) {
      if (reading != null) {
        unescape(bytes[i], reading);
      } else if (((recent = (recent << 8) | (bytes[i] & 0xFF)) & START_MASK) == PDF_START) {
        reading = new PdfMeter();
        bitCount = 0;
        for (int shift = 48; shift >= 0; shift -= 8) {
          decode((byte) (PDF_START >> shift), reading);
        }
      }
    }
  }

  /** Returns the size of the string that has just ended, of this length with its tail. */
  MediaSize.Measured take(long chars) {
    PdfMeter pdf = clipped;
    clipped = null;
    return pdf != null ? pdf.size() : new MediaSize.Measured(chars * 3 / 4, 0, 0);
  }

  private void unescape(int c, PdfMeter pdf) {
    if (escapeLeft == AFTER_BACKSLASH) {
      escapeLeft = c == 'u' ? ESCAPE_DIGITS : 0;
      escaped = 0;
      decode(c == '/' ? c : ' ', pdf);
    } else if (escapeLeft > 0) {
      escaped = escaped * 16 + Character.digit(c, 16);
      decode(--escapeLeft == 0 ? escaped : ' ', pdf);
    } else if (c == '\\') {
      escapeLeft = AFTER_BACKSLASH;
    } else if (c == '"') {
      reading = null;
    } else {
      decode(c, pdf);
    }
  }

  /** Takes a digit of either alphabet, and passes over anything else. */
  private void decode(int c, PdfMeter pdf) {
    int digit = c >= 0 && c < DIGITS.length ? DIGITS[c] : -1;
    if (digit >= 0) {
      bits = (bits << 6) | digit;
      bitCount += 6;
      if (bitCount >= Byte.SIZE) {
        bitCount -= Byte.SIZE;
        pdf.write(bits >> bitCount);
      }
    }
  }
}
