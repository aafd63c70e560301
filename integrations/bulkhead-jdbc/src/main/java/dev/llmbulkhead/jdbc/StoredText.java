package dev.llmbulkhead.jdbc;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Any text in a form that no database's encoding, collation or key length can change or refuse. */
final class StoredText {
  private static final Pattern ESCAPE = Pattern.compile("\\\\u(\\p{XDigit}{4})");

  private StoredText() {}

  static String escape(String text) {
    var stored = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c >= ' ' && c <= '~' && c != '\\') {
        stored.append(c);
      } else {
        stored.append("\\u").append(HexFormat.of().toHexDigits(c));
      }
    }
    return stored.toString();
  }

  static String unescape(String stored) {
    return ESCAPE
        .matcher(stored)
        .replaceAll(
            hex ->
                Matcher.quoteReplacement(
                    Character.toString(HexFormat.fromHexDigits(hex.group(1)))));
  }

  static String id(String text) {
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(escape(text).getBytes(US_ASCII));
      return HexFormat.of().formatHex(digest);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
  }
}
