package dev.llmbulkhead.estimators.media;

import dev.llmbulkhead.request.MediaSource;
import java.nio.ByteBuffer;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/** Reads single bytes of inline media where they lie, so that megabytes are never decoded. */
final class InlineData {
  private static final int LONGEST_URL_HEADER = 256;
  private static final int LONGEST_LINE = 76;

  private final long length;
  private final LongToIntFunction bytes;

  private InlineData(long length, LongToIntFunction bytes) {
    this.length = length;
    this.bytes = bytes;
  }

  /** Returns null unless the source holds its data. */
  static @Nullable InlineData of(@Nullable MediaSource source) {
    return switch (source) {
      case MediaSource.Bytes bytes -> {
        ByteBuffer data = bytes.data();
        yield new InlineData(data.limit(), index -> data.get((int) index) & 0xFF);
      }
      case MediaSource.Encoded encoded -> ofBase64(encoded.data());
      case MediaSource.Reference unused -> null;
      case null -> null;
    };
  }

  private static InlineData ofBase64(String text) {
    int start = text.indexOf(',', 0, Math.min(text.length(), LONGEST_URL_HEADER)) + 1;
    // MIME encoders break lines, all at the same width.
    int lineEnd = text.indexOf('\n', start, Math.min(text.length(), start + LONGEST_LINE + 2));
    int gap = lineEnd <= start + 1 ? 0 : text.charAt(lineEnd - 1) == '\r' ? 2 : 1;
    int width = gap == 0 ? Integer.MAX_VALUE : lineEnd + 1 - gap - start;
    long chars = (long) text.length() - start;
    long digits = chars - chars / ((long) width + gap) * gap;
    LongToIntFunction digit =
        n -> {
          long at = start + n + (gap == 0 ? 0 : n / width * gap);
          return at < text.length() ? base64Digit(text.charAt((int) at)) : 0;
        };
    return new InlineData(
        digits * 3 / 4,
        index -> {
          long first = index * 4 / 3;
          int twelveBits = (digit.applyAsInt(first) << 6) | digit.applyAsInt(first + 1);
          return (twelveBits >> (4 - 2 * (int) (index % 3))) & 0xFF;
        });
  }

  private static int base64Digit(char c) {
    return switch (c) {
      case '+', '-' -> 62;
      case '/', '_' -> 63;
      default -> (c >= 'a' ? c - 'a' + 26 : c >= 'A' ? c - 'A' : c - '0' + 52) & 63;
    };
  }

  /** Returns the same bytes as the head of a longer file. */
  InlineData asHeadOf(long wholeLength) {
    return new InlineData(wholeLength, index -> at(index));
  }

  long length() {
    return length;
  }

  /** Returns 0 outside the data, so that a truncated header reads as a size of nothing. */
  int at(long index) {
    return index >= 0 && index < length ? bytes.applyAsInt(index) : 0;
  }

  long bigEndian(long index, int width) {
    long value = 0;
    for (int i = 0; i < width; i++) {
      value = (value << 8) | at(index + i);
    }
    return value;
  }

  long littleEndian(long index, int width) {
    return Long.reverseBytes(bigEndian(index, width)) >>> (Long.SIZE - Byte.SIZE * width);
  }

  boolean has(long index, String latin1) {
    for (int i = 0; i < latin1.length(); i++) {
      if (at(index + i) != latin1.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  String latin1(long from, long to) {
    StringBuilder text = new StringBuilder();
    for (long i = Math.max(0, from); i < Math.min(to, length); i++) {
      text.append((char) at(i));
    }
    return text.toString();
  }
}
