package dev.llmbulkhead.okhttp;

import java.io.IOException;
import okhttp3.MediaType;
import okhttp3.RequestBody;
import okio.BufferedSink;
import org.jspecify.annotations.Nullable;

/** The bytes that a body has written. OkHttp frames, checks and repeats them as it would that. */
final class CopiedBody extends RequestBody {
  private final @Nullable MediaType type;
  private final long declaredLength;
  private final boolean oneShot;
  private final byte[] bytes;

  CopiedBody(RequestBody original, byte[] bytes) throws IOException {
    this.type = original.contentType();
    this.declaredLength = original.contentLength();
    this.oneShot = original.isOneShot();
    this.bytes = bytes;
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
    sink.write(bytes);
  }
}
