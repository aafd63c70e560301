package dev.llmbulkhead.http.adapter;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A request's bytes, in pieces so small that none is ever copied again or wastes a heap region. */
final class BodyCopy {
  /** More than any provider takes. */
  static final int MAX_BYTES = 128 << 20;

  private static final int SMALLEST_PIECE = 1 << 10;
  private static final int LARGEST_PIECE = 16 << 10;

  private final long declaredLength;
  private final List<byte[]> full = new ArrayList<>();
  private ByteBuffer filling = ByteBuffer.allocate(0);
  private int size;

  BodyCopy(long declaredLength) {
    this.declaredLength = declaredLength;
  }

  void append(ByteBuffer bytes) {
    if (bytes.remaining() > MAX_BYTES - size) {
      throw new IllegalArgumentException(
          "a request body of unknown length must be at most " + MAX_BYTES + " bytes");
    }
    while (bytes.hasRemaining()) {
      if (!filling.hasRemaining()) {
        endPiece();
        long due = declaredLength > size ? declaredLength - size : Math.max(size, SMALLEST_PIECE);
        filling = ByteBuffer.allocate((int) Math.min(due, LARGEST_PIECE));
      }
      int length = Math.min(bytes.remaining(), filling.remaining());
      filling.put(bytes.slice(bytes.position(), length));
      bytes.position(bytes.position() + length);
      size += length;
    }
  }

  List<byte[]> pieces() {
    endPiece();
    return List.copyOf(full);
  }

  @SuppressWarnings("ByteBufferBackingArray") // It was allocated here.
  private void endPiece() {
    if (filling.position() > 0) {
      byte[] piece = filling.array();
      full.add(filling.hasRemaining() ? Arrays.copyOf(piece, filling.position()) : piece);
      filling = ByteBuffer.allocate(0);
    }
  }
}
