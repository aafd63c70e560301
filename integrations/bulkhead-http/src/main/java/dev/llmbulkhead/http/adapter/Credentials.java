package dev.llmbulkhead.http.adapter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells whose a credential is, in words that stay the same when it is refreshed. */
final class Credentials {
  /**
   * Stands for every short-lived credential that does not say whose it is. One process seldom holds
   * such for two accounts at one host, whereas each of them is replaced every hour.
   */
  private static final String TEMPORARY = "temporary";

  /** Google's and Anthropic's access tokens, Bedrock's short-term keys, and those of AWS's STS. */
  private static final Pattern SHORT_LIVED =
      Pattern.compile("ya29\\.|sk-ant-oat|bedrock-api-key-|AWS4-\\S+ Credential=ASIA");

  /** An AWS signature is new on every request; the key that made it is not. */
  private static final Pattern AWS_KEY_ID = Pattern.compile("AWS4-\\S+ Credential=[^/]+");

  private static final Pattern JWT = Pattern.compile("eyJ[\\w-]*+\\.([\\w-]++)=*\\.[\\w=-]*+");
  private static final Pattern IDENTITY_CLAIM =
      Pattern.compile(
          "\"(sub|oid|appid|azp|client_id|cid|email|api_key|iss|tid)\"\\s*+:\\s*+"
              + "(\"[^\"]*+\"|\\d++)");

  /** These name who gave the token out, and not who holds it. */
  private static final List<String> ISSUER_CLAIMS = List.of("iss", "tid");

  private static final String BEARER = "Bearer ";

  private Credentials() {}

  static String holderOf(String header) {
    boolean bearer = header.regionMatches(true, 0, BEARER, 0, BEARER.length());
    String token = (bearer ? header.substring(BEARER.length()) : header).strip();
    if (SHORT_LIVED.matcher(token).lookingAt()) {
      return TEMPORARY;
    }
    Matcher aws = AWS_KEY_ID.matcher(token);
    if (aws.lookingAt()) {
      return aws.group();
    }
    Matcher jwt = JWT.matcher(token);
    List<MatchResult> claims = jwt.matches() ? identityClaims(jwt.group(1)) : List.of();
    if (claims.stream().allMatch(claim -> ISSUER_CLAIMS.contains(claim.group(1)))) {
      return token;
    }
    return claims.stream().map(it -> it.group(1) + it.group(2)).sorted().toList().toString();
  }

  private static List<MatchResult> identityClaims(String payload) {
    try {
      String json = new String(Base64.getUrlDecoder().decode(payload), UTF_8);
      return IDENTITY_CLAIM.matcher(json).results().toList();
    } catch (IllegalArgumentException notBase64) {
      return List.of();
    }
  }
}
