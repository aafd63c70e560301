package dev.llmbulkhead.estimators.media;

import dev.llmbulkhead.request.MediaSize.Measured;
import dev.llmbulkhead.request.MediaSize.Pixels;
import dev.llmbulkhead.request.PdfMeter;
import java.util.OptionalDouble;
import org.jspecify.annotations.Nullable;

/** Finds the size of media in its headers, in bounded time. A damaged header gives no size. */
final class MediaHeaders {
  private static final int MOST_SEGMENTS = 256;
  private static final int LONGEST_SIDE = 1 << 20;

  /** Readers accept this much before a PDF's first line. */
  private static final int PDF_PREAMBLE = 1024;

  private MediaHeaders() {}

  /** Returns the size of a PNG, JPEG, GIF or WebP image. */
  static @Nullable Pixels pixels(InlineData data) {
    if (data.has(0, "\u0089PNG")) {
      return pixels(data.bigEndian(16, 4), data.bigEndian(20, 4));
    }
    if (data.has(0, "GIF8")) {
      return pixels(data.littleEndian(6, 2), data.littleEndian(8, 2));
    }
    if (data.bigEndian(0, 2) == 0xFFD8) {
      return jpeg(data);
    }
    if (data.has(8, "WEBPVP8X")) {
      return pixels(data.littleEndian(24, 3) + 1, data.littleEndian(27, 3) + 1);
    }
    if (data.has(8, "WEBPVP8L")) {
      long sides = data.littleEndian(21, 4);
      return pixels((sides & 0x3FFF) + 1, ((sides >> 14) & 0x3FFF) + 1);
    }
    if (data.has(8, "WEBPVP8 ")) {
      return pixels(data.littleEndian(26, 2) & 0x3FFF, data.littleEndian(28, 2) & 0x3FFF);
    }
    return null;
  }

  private static @Nullable Pixels pixels(long width, long height) {
    return Math.min(width, height) < 1 || Math.max(width, height) > LONGEST_SIDE
        ? null
        : new Pixels((int) width, (int) height);
  }

  private static @Nullable Pixels jpeg(InlineData data) {
    long at = 2;
    for (int segment = 0; segment < MOST_SEGMENTS && data.at(at) == 0xFF; segment++) {
      int marker = data.at(at + 1);
      // C0 to CF start a frame, but for the Huffman and arithmetic tables among them.
      if (marker >> 4 == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
        return pixels(data.bigEndian(at + 7, 2), data.bigEndian(at + 5, 2));
      }
      at += marker == 0xFF ? 1 : 2 + data.bigEndian(at + 2, 2);
    }
    return null;
  }

  /** Returns the playing time of a WAV, MP3 or MP4 file. */
  static OptionalDouble seconds(InlineData data) {
    if (data.has(8, "WAVEfmt ")) {
      return quotient(data.length(), data.littleEndian(28, 4));
    }
    return data.has(4, "ftyp") ? mp4(data) : mp3(data);
  }

  private static OptionalDouble mp4(InlineData data) {
    long at = 0;
    for (int box = 0; box < MOST_SEGMENTS && at < data.length(); box++) {
      if (data.has(at + 4, "mvhd")) {
        return data.at(at + 8) == 0
            ? quotient(data.bigEndian(at + 24, 4), data.bigEndian(at + 20, 4))
            : quotient(data.bigEndian(at + 32, 8), data.bigEndian(at + 28, 4));
      }
      long size = data.bigEndian(at, 4);
      at += data.has(at + 4, "moov") ? 8 : size == 1 ? data.bigEndian(at + 8, 8) : size;
    }
    return OptionalDouble.empty();
  }

  /** Goes by the frame count where the encoder left one, else by the first frame's bit rate. */
  private static OptionalDouble mp3(InlineData data) {
    long frame = 0;
    if (data.has(0, "ID3")) {
      for (int i = 6; i < 10; i++) {
        frame = (frame << 7) | (data.at(i) & 0x7F);
      }
      frame += 10;
    }
    long header = data.bigEndian(frame, 3);
    if ((header & 0xFFE600) != 0xFFE200) { // The sync bits, and layer 3.
      return OptionalDouble.empty();
    }
    int version = (int) (header >> 11) & 3; // 3 is MPEG-1, 2 is MPEG-2, 0 is MPEG-2.5.
    for (int sideInfo : new int[] {9, 17, 32}) {
      long tag = frame + 4 + sideInfo;
      if ((data.has(tag, "Xing") || data.has(tag, "Info")) && (data.at(tag + 7) & 1) != 0) {
        int hertz = new int[] {44_100, 48_000, 32_000, 0}[(int) (header >> 2) & 3];
        return quotient(data.bigEndian(tag + 8, 4) * (version == 0 ? 2304 : 1152), hertz);
      }
    }
    int[] kilobits =
        version == 3
            ? new int[] {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0}
            : new int[] {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0};
    return quotient(data.length() - frame, 125L * kilobits[(int) (header >> 4) & 15]);
  }

  private static OptionalDouble quotient(long amount, long perSecond) {
    double seconds = (double) amount / perSecond;
    // Writers of streams put nothing, or all ones, where they do not know.
    return seconds > 0 && seconds < 86_400 ? OptionalDouble.of(seconds) : OptionalDouble.empty();
  }

  /** Returns what a PDF holds, or null if the data is no PDF. */
  static @Nullable Measured pdf(InlineData data) {
    int start = data.latin1(0, PDF_PREAMBLE).indexOf("%PDF-");
    if (start < 0) {
      return null;
    }
    var meter = new PdfMeter();
    // From after the mark, which opens a comment that a damaged file may never close.
    for (long at = start + 1L; at < data.length(); at++) {
      meter.write(data.at(at));
    }
    return meter.size();
  }
}
