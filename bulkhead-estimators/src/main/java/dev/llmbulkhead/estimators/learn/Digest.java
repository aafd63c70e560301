package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.request.MediaSource;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Turns ids and names into 64 bits, by a key of this JVM's so that nobody can make two collide. */
final class Digest {
  private static final int SAMPLES = 256;

  private static final class Key {
    static final long VALUE = new SecureRandom().nextLong();
  }

  private Digest() {}

  static long of(@Nullable String text) {
    return text == null ? 0 : of(Key.VALUE, text);
  }

  static long of(long digest, String text) {
    long mixed = of(digest, text.length());
    for (int i = 0; i < text.length(); i++) {
      mixed = of(mixed, text.charAt(i));
    }
    return mixed;
  }

  static long of(long digest, long value) {
    long mixed = (digest ^ value) * 0x9E3779B97F4A7C15L;
    return mixed ^ (mixed >>> 29);
  }

  /** Inline data goes by its length and a sample: files alike in those cost much the same. */
  static long of(long digest, MediaSource source) {
    return switch (source) {
      case MediaSource.Reference(String location) -> of(digest, location);
      case MediaSource.Encoded(String data) -> sample(digest, data.length(), data::charAt);
      case MediaSource.Bytes bytes -> {
        ByteBuffer data = bytes.data();
        yield sample(digest, data.limit(), data::get);
      }
    };
  }

  private static long sample(long digest, int length, IntUnaryOperator at) {
    long mixed = of(digest, length);
    for (long i = 0; i < length; i += Math.ceilDiv(length, SAMPLES)) {
      mixed = of(mixed, at.applyAsInt((int) i));
    }
    return mixed;
  }
}
