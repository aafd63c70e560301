package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireRequest;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A request's body: a copy of its bytes, or only its size if it is not to be read. */
public final class Payload extends OutputStream {
  /** A declared length is trusted only so far. */
  private static final int MAX_FIRST_BUFFER = 1 << 20;

  private final long declaredLength;
  private @Nullable ByteArrayOutputStream copy;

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
    if (copy == null) {
      copy = new ByteArrayOutputStream(Math.clamp(declaredLength, 0, MAX_FIRST_BUFFER));
    }
    if (length > Endpoint.MAX_BODY_BYTES - copy.size()) {
      throw new IllegalArgumentException(
          "a request body of unknown length must be at most " + Endpoint.MAX_BODY_BYTES + " bytes");
    }
    copy.write(bytes, offset, length);
  }

  /** Returns what was written, to send in place of a body that can be read only once. */
  public byte[] bytes() {
    return Objects.requireNonNullElseGet(copy, ByteArrayOutputStream::new).toByteArray();
  }

  WireRequest readAt(Endpoint endpoint) {
    return copy == null ? endpoint.estimate(declaredLength) : endpoint.readOrEstimate(bytes());
  }
}
