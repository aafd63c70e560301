package dev.llmbulkhead.wire.body;

import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/** Undoes gzip or deflate as bytes arrive. The JDK's own streams would block to wait for more. */
final class Inflating implements Layer {
  private static final int GZIP_TRAILER_BYTES = 8;

  private final Inflater inflater;
  private final Layer next;
  private final byte[] buffer = new byte[4096];
  private @Nullable GzipHeader header;
  private boolean corrupt;

  private Inflating(@Nullable GzipHeader header, Layer next) {
    this.inflater = new Inflater(header != null);
    this.header = header;
    this.next = next;
  }

  static Layer gzip(Layer next) {
    return new Inflating(new GzipHeader(0), next);
  }

  static Layer zlib(Layer next) {
    return new Inflating(null, next);
  }

  @Override
  public void accept(byte[] bytes, int from, int to) {
    int at = from;
    while (at < to && !corrupt && !inflater.finished()) {
      if (header != null && !header.isRead()) {
        header.accept(bytes[at++]);
        continue;
      }
      inflater.setInput(bytes, at, to - at);
      drain();
      at = to - inflater.getRemaining();
      if (header != null && inflater.finished()) {
        // Some servers flush by starting another member.
        inflater.reset();
        header = new GzipHeader(GZIP_TRAILER_BYTES);
      }
    }
  }

  private void drain() {
    try {
      int count;
      do {
        count = inflater.inflate(buffer);
        next.accept(buffer, 0, count);
      } while (count > 0);
      corrupt = inflater.needsDictionary();
    } catch (DataFormatException e) {
      corrupt = true;
    }
  }

  @Override
  public void close() {
    inflater.end();
  }

  /** Skips the header of RFC 1952: ten bytes, then the parts that its flags announce. */
  private static final class GzipHeader {
    private static final int FLAGS_AT = 3;
    private static final int FIXED_BYTES = 10;
    private static final int CRC = 2;
    private static final int EXTRA = 4;
    private static final int NAME = 8;
    private static final int COMMENT = 16;

    private int position;
    private int partsLeft;
    private int skip;

    GzipHeader(int bytesBefore) {
      position = -bytesBefore;
    }

    boolean isRead() {
      return position >= FIXED_BYTES && partsLeft == 0 && skip == 0;
    }

    void accept(byte b) {
      if (position < FIXED_BYTES) {
        partsLeft = position++ == FLAGS_AT ? b & (CRC | EXTRA | NAME | COMMENT) : partsLeft;
      } else if ((partsLeft & EXTRA) != 0) {
        skip |= (b & 0xFF) << (8 * (position++ - FIXED_BYTES));
        partsLeft ^= position == FIXED_BYTES + 2 ? EXTRA : 0;
      } else if (skip > 0) {
        skip--;
      } else if (partsLeft == CRC) {
        partsLeft = 0;
        skip = 1;
      } else if (b == 0) {
        partsLeft ^= (partsLeft & NAME) != 0 ? NAME : COMMENT;
      }
    }
  }
}
