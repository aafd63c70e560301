package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireRequest;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A request's body: a copy of its bytes, or only its size if it is not to be read. */
public final class Payload extends OutputStream {
  /** A declared length is trusted only so far. */
  private static final int MAX_FIRST_BUFFER = 1 << 20;

  private final long declaredLength;
  private byte[] copy = {};
  private int size;

  /** Starts with nothing read. A negative length means that it is not known. */
  public Payload(long declaredLength) {
    this.declaredLength = declaredLength;
  }

  /** Returns whether to write the body to this. One that is too large is admitted by its size. */
  public boolean wanted() {
    return declaredLength <= Endpoint.MAX_BODY_BYTES;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    write(ByteBuffer.wrap(bytes, offset, length));
  }

  /** Takes the buffer's remaining bytes. */
  public void write(ByteBuffer bytes) {
    int length = bytes.remaining();
    if (length > Endpoint.MAX_BODY_BYTES - size) {
      throw new IllegalArgumentException(
          "a request body of unknown length must be at most " + Endpoint.MAX_BODY_BYTES + " bytes");
    }
    if (length > copy.length - size) {
      long room = Math.max(2L * size, Math.min(declaredLength, MAX_FIRST_BUFFER));
      copy = Arrays.copyOf(copy, Math.clamp(room, size + length, Endpoint.MAX_BODY_BYTES));
    }
    bytes.get(copy, size, length);
    size += length;
  }

  /** Returns what was written, to send in place of a body that can be read only once. */
  public byte[] bytes() {
    if (copy.length != size) {
      copy = Arrays.copyOf(copy, size);
    }
    return copy;
  }

  WireRequest readAt(Endpoint endpoint) {
    return size == 0 ? endpoint.estimate(declaredLength) : endpoint.readOrEstimate(bytes());
  }
}
