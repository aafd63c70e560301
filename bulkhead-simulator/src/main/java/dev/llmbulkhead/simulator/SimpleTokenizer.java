package dev.llmbulkhead.simulator;

import java.util.regex.Pattern;

/** The provider's default token count. It shares nothing with the library's estimators. */
public final class SimpleTokenizer {
  private static final Pattern TOKEN = Pattern.compile("[A-Za-z]{1,9}|[0-9]{1,3}|\\n+|\\S");

  private SimpleTokenizer() {}

  /**
   * Counts one token for up to nine Latin letters, up to three digits, a run of line feeds, or any
   * other visible character.
   */
  public static int count(String text) {
    int tokens = 0;
    for (var matcher = TOKEN.matcher(text); matcher.find(); ) {
      tokens++;
    }
    return tokens;
  }
}
