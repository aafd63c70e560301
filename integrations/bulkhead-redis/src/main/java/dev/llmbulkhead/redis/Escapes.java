package dev.llmbulkhead.redis;

import java.util.HexFormat;

/**
 * Writes any text in plain ASCII, so that different texts stay different. UTF-8 would not do: it
 * turns every lone surrogate into one question mark, and Lua's JSON reader rejects their escapes.
 */
final class Escapes {
  private static final HexFormat HEX = HexFormat.of();

  private Escapes() {}

  /** Puts a percent sign and four hex digits for each char that is not plain. */
  static String escape(String text) {
    var escaped = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c >= ' ' && c <= '~' && c != '%' && c != '{' && c != '}') {
        escaped.append(c);
      } else {
        escaped.append('%').append(HEX.toHexDigits(c));
      }
    }
    return escaped.length() == text.length() ? text : escaped.toString();
  }

  static String unescape(String escaped) {
    var text = new StringBuilder(escaped.length());
    for (int at = 0; at < escaped.length(); ) {
      char c = escaped.charAt(at++);
      if (c == '%') {
        c = (char) HexFormat.fromHexDigits(escaped, at, at + 4);
        at += 4;
      }
      text.append(c);
    }
    return text.toString();
  }
}
