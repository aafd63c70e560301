package dev.llmbulkhead.http.adapter;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Gives the bytes of a body that was read before, and then ends or fails as that did. */
final class ReplayedBody extends FilterInputStream {
  private static final int PIECE_BYTES = 4 << 10;

  private final @Nullable IOException failure;

  ReplayedBody(byte[] bytes, @Nullable IOException failure) {
    super(new ByteArrayInputStream(bytes));
    this.failure = failure;
  }

  /**
   * Reads a body for as long as its attempt holds it back, and returns all of it. One that ends
   * meanwhile is closed, so that its connection is free for the next attempt.
   */
  static InputStream readingAhead(WatchedBody body, Attempt attempt) {
    var read = new ByteArrayOutputStream();
    byte[] piece = new byte[PIECE_BYTES];
    try {
      for (int count = body.read(piece); count >= 0; count = body.read(piece)) {
        read.write(piece, 0, count);
        if (!attempt.holdsBack()) {
          return followedBy(read.toByteArray(), body);
        }
      }
      body.close();
      return new ReplayedBody(read.toByteArray(), null);
    } catch (IOException e) {
      attempt.fail(e);
      Abort.runQuietly(body::close);
      return new ReplayedBody(read.toByteArray(), e);
    }
  }

  /** The JDK's own streams for this wait for more bytes, or cannot be closed beside a read. */
  private static InputStream followedBy(byte[] start, InputStream rest) {
    var first = new ByteArrayInputStream(start);
    return new InputStream() {
      @Override
      public int read() throws IOException {
        return current().read();
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return current().read(bytes, offset, length);
      }

      @Override
      public int available() throws IOException {
        return current().available();
      }

      @Override
      public void close() throws IOException {
        rest.close();
      }

      private InputStream current() {
        return first.available() > 0 ? first : rest;
      }
    };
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
