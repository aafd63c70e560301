package dev.llmbulkhead.dedup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.jspecify.annotations.Nullable;

/** Feeds numbers, text and bytes to SHA-256, each in a form that says where it ends. */
final class Digester {
  private static final byte NULL_TEXT = 0;
  private static final byte UTF_8_TEXT = 1;
  private static final byte UTF_16_TEXT = 2;

  private final MessageDigest sha256 = newSha256();
  private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES);

  void number(long value) {
    sha256.update(number.putLong(0, value).array());
  }

  void bytes(ByteBuffer bytes) {
    number(bytes.remaining());
    sha256.update(bytes);
  }

  void text(@Nullable String text) {
    if (text == null) {
      sha256.update(NULL_TEXT);
    } else if (hasSurrogate(text)) {
      // Every charset's encoder would turn all unpaired surrogates into the same bytes.
      ByteBuffer chars = ByteBuffer.allocate(Character.BYTES * text.length());
      chars.asCharBuffer().put(text);
      sha256.update(UTF_16_TEXT);
      bytes(chars);
    } else {
      sha256.update(UTF_8_TEXT);
      bytes(ByteBuffer.wrap(text.getBytes(UTF_8)));
    }
  }

  byte[] finish() {
    return sha256.digest();
  }

  private static boolean hasSurrogate(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        return true;
      }
    }
    return false;
  }

  private static MessageDigest newSha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every Java platform must have SHA-256", e);
    }
  }
}
