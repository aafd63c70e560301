package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.UUID;

/** Made-up bearer tokens. */
final class Tokens {
  private Tokens() {}

  /** Returns a JWT for this subject that is like no other, as each refresh gives. */
  static String freshFor(String subject) {
    return jwt(
        "{\"iss\":\"https://login.example\",\"sub\":\"%s\",\"exp\":%d,\"jti\":\"%s\"}"
            .formatted(subject, System.nanoTime(), UUID.randomUUID()));
  }

  static String jwt(String claims) {
    return part("{\"alg\":\"RS256\"}") + "." + part(claims) + "." + part("signed " + claims);
  }

  private static String part(String text) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(text.getBytes(UTF_8));
  }
}
