package dev.llmbulkhead.http.adapter;

import java.io.ByteArrayInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Gives the bytes of a body that was read before, and then ends or fails as that did. */
final class ReplayedBody extends FilterInputStream {
  private final @Nullable IOException failure;

  ReplayedBody(byte[] bytes, @Nullable IOException failure) {
    super(new ByteArrayInputStream(bytes));
    this.failure = failure;
  }

  @Override
  public int read() throws IOException {
    return checked(in.read());
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    return checked(in.read(bytes, offset, length));
  }

  private int checked(int result) throws IOException {
    if (result < 0 && failure != null) {
      throw failure;
    }
    return result;
  }
}
