package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.RequestReader;
import dev.llmbulkhead.wire.WireRequest;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Takes a request's body, in any pieces, to learn what the request asks for. It keeps the bytes
 * only if told to. One thread at a time may write to it.
 */
public final class Payload extends OutputStream {
  private final Endpoint endpoint;
  private final @Nullable ModelMember model;
  private long declaredLength = -1;
  private @Nullable RequestReader reader;
  private long size;
  private @Nullable BodyCopy copy;

  Payload(Endpoint endpoint, boolean mayBeEdited) {
    this.model = mayBeEdited ? new ModelMember() : null;
    this.endpoint = endpoint;
  }

  /**
   * Says how long the body is, before it is written; a negative length is not known. A body that is
   * then not written is admitted by this length.
   */
  public void expect(long length) {
    declaredLength = length;
  }

  /**
   * Keeps what is written from now on, to send in place of a body that can be read only once. Past
   * 128 MiB, a write then throws an {@link IllegalArgumentException}.
   *
   * @return false if the expected length is above that; leave such a body unread
   */
  public boolean keepCopy() {
    if (declaredLength > BodyCopy.MAX_BYTES) {
      return false;
    }
    copy = new BodyCopy(declaredLength);
    return true;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    write(ByteBuffer.wrap(bytes, offset, length));
  }

  /** Takes the buffer's remaining bytes, and leaves its position where it is. */
  public void write(ByteBuffer bytes) {
    if (copy != null) {
      copy.append(bytes.duplicate());
    }
    if (reader == null) {
      reader = endpoint.newReader(declaredLength);
    }
    if (model != null) {
      model.accept(bytes);
    }
    size += bytes.remaining();
    reader.write(bytes);
  }

  /** Returns the bytes that were {@linkplain #keepCopy kept}, in pieces. Do not change them. */
  public List<byte[]> copy() {
    if (copy == null) {
      throw new IllegalStateException("Call keepCopy before the body is written");
    }
    return copy.pieces();
  }

  /** Returns a new stream of the bytes that were {@linkplain #keepCopy kept}. */
  public InputStream openCopy() {
    List<ByteArrayInputStream> pieces = copy().stream().map(ByteArrayInputStream::new).toList();
    return new SequenceInputStream(Collections.enumeration(pieces));
  }

  /** Returns what was read, and lets go of it. */
  WireRequest finish() {
    RequestReader read = reader;
    reader = null;
    return read == null ? endpoint.estimate(declaredLength) : read.finish();
  }

  long size() {
    return size;
  }

  /** A body that was left unread may work only once. */
  boolean wasRead() {
    return size > 0;
  }

  ModelMember modelMember() {
    return Objects.requireNonNull(model, "Only a client with targets edits bodies");
  }
}
