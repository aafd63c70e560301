package dev.llmbulkhead.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Proves that this process made a reserved header. The seal covers the name and the value, so one
 * that gets out, as through a log, vouches for nothing else.
 */
final class HeaderSeal {
  private static final String ALGORITHM = "HmacSHA256";
  private static final String MARK = ";seal=";
  private static final int SEAL_BYTES = 12;
  private static final SecretKeySpec KEY = randomKey();

  private HeaderSeal() {}

  /** Returns the value to send under a name in lower case. */
  static String sealed(String name, String value) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(KEY);
      byte[] seal = mac.doFinal((name + ":" + value).getBytes(UTF_8));
      return value + MARK + HexFormat.of().formatHex(seal, 0, SEAL_BYTES);
    } catch (GeneralSecurityException e) {
      throw new AssertionError("Every JVM has " + ALGORITHM, e);
    }
  }

  static boolean isOurs(String name, String sent) {
    return MessageDigest.isEqual(
        sealed(name, withoutSeal(sent)).getBytes(UTF_8), sent.getBytes(UTF_8));
  }

  /** Removes the seal of any process. */
  static String withoutSeal(String sent) {
    int start = sent.length() - 2 * SEAL_BYTES - MARK.length();
    return sent.startsWith(MARK, start) ? sent.substring(0, start) : sent;
  }

  private static SecretKeySpec randomKey() {
    byte[] key = new byte[32];
    new SecureRandom().nextBytes(key);
    return new SecretKeySpec(key, ALGORITHM);
  }
}
