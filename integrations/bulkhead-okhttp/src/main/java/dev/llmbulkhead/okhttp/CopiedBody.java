package dev.llmbulkhead.okhttp;

import java.io.IOException;
import java.util.List;
import okhttp3.MediaType;
import okhttp3.RequestBody;
import okio.BufferedSink;
import org.jspecify.annotations.Nullable;

/** The bytes that a body has written. OkHttp frames, checks and repeats them as it would that. */
final class CopiedBody extends RequestBody {
  private final @Nullable MediaType type;
  private final long declaredLength;
  private final boolean oneShot;
  private final List<byte[]> pieces;

  CopiedBody(RequestBody original, List<byte[]> pieces) throws IOException {
    this.type = original.contentType();
    this.declaredLength = original.contentLength();
    this.oneShot = original.isOneShot();
    this.pieces = pieces;
  }

  @Override
  public @Nullable MediaType contentType() {
    return type;
  }

  @Override
  public long contentLength() {
    return declaredLength;
  }

  @Override
  public boolean isOneShot() {
    return oneShot;
  }

  @Override
  public void writeTo(BufferedSink sink) throws IOException {
    for (byte[] piece : pieces) {
      sink.write(piece);
    }
  }
}
