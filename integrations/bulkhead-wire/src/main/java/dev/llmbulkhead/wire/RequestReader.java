package dev.llmbulkhead.wire;

import dev.llmbulkhead.wire.json.BoundedTree;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads a request's body as it is written here, cut anywhere, and keeps no copy of it.
 *
 * <p>Whatever the body's size, about 1 MB of its text is kept. The rest is counted at about four
 * bytes a token and still counts towards the dedup key. No content makes it throw. It is for one
 * thread at a time.
 */
public final class RequestReader extends OutputStream {
  private static final int COPY_BYTES = 8 << 10;

  private final Endpoint endpoint;
  private final long declaredBytes;
  private final BoundedTree json;
  private byte @Nullable [] copy;
  private long size;

  RequestReader(Endpoint endpoint, long declaredBytes) {
    this.endpoint = endpoint;
    this.declaredBytes = declaredBytes;
    this.json = new BoundedTree(declaredBytes);
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b});
  }

  @Override
  public void write(byte[] bytes) {
    write(bytes, 0, bytes.length);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    size += length;
    json.accept(bytes, offset, offset + length);
  }

  /** Reads the buffer's remaining bytes, and leaves its position where it is. */
  public void write(ByteBuffer buffer) {
    if (buffer.hasArray()) {
      write(buffer.array(), buffer.arrayOffset() + buffer.position(), buffer.remaining());
      return;
    }
    if (copy == null || copy.length < Math.min(buffer.remaining(), COPY_BYTES)) {
      copy = new byte[Math.min(buffer.remaining(), COPY_BYTES)];
    }
    for (int at = buffer.position(); at < buffer.limit(); at += copy.length) {
      int length = Math.min(copy.length, buffer.limit() - at);
      buffer.get(at, copy, 0, length);
      write(copy, 0, length);
    }
  }

  /**
   * Ends the body and returns the request. A body that cannot be read is {@linkplain
   * Endpoint#estimate estimated}, with its model if that came before the fault. Call it once.
   */
  public WireRequest finish() {
    try {
      return finishStrictly();
    } catch (UnreadableBodyException unreadable) {
      return endpoint.estimate(Math.max(size, declaredBytes), json.root().text("model"));
    }
  }

  WireRequest finishStrictly() {
    Optional<String> fault = json.end();
    if (fault.isPresent()) {
      throw endpoint.unreadable(fault.get());
    }
    return endpoint.describe(json);
  }
}
