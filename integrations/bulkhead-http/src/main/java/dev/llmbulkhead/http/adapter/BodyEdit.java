package dev.llmbulkhead.http.adapter;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.function.UnaryOperator;

/** Replaces a few bytes of a request's body as it is sent, so that no copy of it is needed. */
public final class BodyEdit {
  private final long start;
  private final long end;
  private final byte[] replacement;
  private final long length;

  BodyEdit(long start, long end, byte[] replacement, long lengthBefore) {
    this.start = start;
    this.end = end;
    this.replacement = replacement;
    this.length = lengthBefore - (end - start) + replacement.length;
  }

  /** Returns the length of the edited body. */
  public long length() {
    return length;
  }

  /** Returns a function to give each piece of the body in turn, which returns what to send. */
  public UnaryOperator<ByteBuffer> newPass() {
    return new UnaryOperator<>() {
      private long at;

      @Override
      public ByteBuffer apply(ByteBuffer piece) {
        long from = at;
        at += piece.remaining();
        return edited(piece, from);
      }
    };
  }

  /** Returns a stream to write the body to, which writes the edited one to {@code sink}. */
  public OutputStream onto(OutputStream sink) {
    return new FilterOutputStream(sink) {
      private long at;

      @Override
      public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int count) throws IOException {
        int before = within(start - at, count);
        int after = within(end - at, count);
        out.write(bytes, offset, before);
        if (begins(at, count)) {
          out.write(replacement);
        }
        out.write(bytes, offset + after, count - after);
        at += count;
      }
    };
  }

  private ByteBuffer edited(ByteBuffer piece, long at) {
    int count = piece.remaining();
    int before = within(start - at, count);
    int after = within(end - at, count);
    byte[] put = begins(at, count) ? replacement : new byte[0];
    if (before == after && put.length == 0) {
      return piece;
    }
    return ByteBuffer.allocate(before + put.length + count - after)
        .put(piece.slice(piece.position(), before))
        .put(put)
        .put(piece.slice(piece.position() + after, count - after))
        .flip();
  }

  private boolean begins(long at, int count) {
    return start >= at && start < at + count;
  }

  private static int within(long index, int count) {
    return Math.clamp(index, 0, count);
  }
}
