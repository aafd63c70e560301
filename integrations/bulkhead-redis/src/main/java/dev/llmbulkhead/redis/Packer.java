package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Writes what Lua's {@code struct.unpack} reads. A text here is a byte for each char. */
final class Packer {
  private ByteBuffer out = wrap(new byte[256]);

  static ByteBuffer wrap(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Reads what {@link #text} wrote, as a buffer of its own. */
  static ByteBuffer part(ByteBuffer in) {
    int length = in.getInt();
    ByteBuffer part = in.slice(in.position(), length).order(ByteOrder.LITTLE_ENDIAN);
    in.position(in.position() + length);
    return part;
  }

  static String text(ByteBuffer in) {
    return ISO_8859_1.decode(part(in)).toString();
  }

  /** Writes {@code I4c0}. */
  Packer text(String text) {
    return text(text.getBytes(ISO_8859_1));
  }

  Packer text(byte[] text) {
    return number(text.length).append(text);
  }

  Packer append(byte[] packed) {
    room(packed.length).put(packed);
    return this;
  }

  /** Writes {@code B}. */
  Packer code(int code) {
    room(1).put((byte) code);
    return this;
  }

  /** Writes {@code I4}. */
  Packer number(int number) {
    room(Integer.BYTES).putInt(number);
    return this;
  }

  /** Writes {@code d}, which is exact for any time in milliseconds. */
  Packer time(long time) {
    room(Double.BYTES).putDouble((double) time);
    return this;
  }

  /** Writes {@code I4i4}: the low and the high half. */
  Packer amount(long amount) {
    room(Long.BYTES).putLong(amount);
    return this;
  }

  byte[] bytes() {
    byte[] bytes = new byte[out.position()];
    out.get(0, bytes);
    return bytes;
  }

  private ByteBuffer room(int bytes) {
    if (out.remaining() < bytes) {
      out = wrap(new byte[2 * (out.position() + bytes)]).put(out.flip());
    }
    return out;
  }
}
