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
  static final String TEMPORARY = "temporary";

  /** Google's and Anthropic's access tokens. */
  private static final Pattern SHORT_LIVED = Pattern.compile("ya29\\.|sk-ant-oat");

  /** How providers and gateways begin their keys, which last. */
  private static final Pattern API_KEY =
      Pattern.compile("(?:[cg]?sk|xai|hf|pplx|nvapi|fw|tgp|r8|github_pat)[-_]|AIza|ABSK|dapi");

  /** An AWS signature is new on every request; the key that made it is not. */
  private static final Pattern AWS_KEY_ID = Pattern.compile("Credential=(\\w+)");

  /** A short-term key of Bedrock is this, and then a signed URL in base64. */
  private static final String BEDROCK_KEY = "bedrock-api-key-";

  /**
   * Ids made since 2019 hold a set bit and the account's 40, in base32 after their four letters.
   */
  private static final Pattern AWS_ACCOUNT =
      Pattern.compile("A[KS]IA([Q-Z2-7][A-Z2-7]{8})[A-Z2-7]{7}");

  private static final Pattern JWT = Pattern.compile("eyJ[\\w-]*+\\.([\\w-]++)=*\\.[\\w=-]*+");
  private static final Pattern IDENTITY_CLAIM =
      Pattern.compile(
          "\"(sub|oid|appid|azp|client_id|cid|email|api_key|iss|tid)\"\\s*+:\\s*+"
              + "(\"[^\"]*+\"|\\d++)");

  /** These name who gave the token out, and not who holds it. */
  private static final List<String> ISSUER_CLAIMS = List.of("iss", "tid");

  private static final String BEARER = "Bearer ";

  private Credentials() {}

  /** Says whether this is a bearer token that shows neither whose it is nor whether it lasts. */
  static boolean isOpaque(String header) {
    String token = tokenOf(header);
    return isBearer(header)
        && !API_KEY.matcher(token).lookingAt()
        && holderOf(header).equals(token);
  }

  static String holderOf(String header) {
    String token = tokenOf(header);
    if (SHORT_LIVED.matcher(token).lookingAt()) {
      return TEMPORARY;
    }
    if (token.startsWith("AWS4-")) {
      return signerOf(token);
    }
    if (token.startsWith(BEDROCK_KEY)) {
      return signerOf(decoded(token.substring(BEDROCK_KEY.length()), Base64.getDecoder()));
    }
    Matcher jwt = JWT.matcher(token);
    List<MatchResult> claims = jwt.matches() ? identityClaims(jwt.group(1)) : List.of();
    if (claims.stream().allMatch(claim -> ISSUER_CLAIMS.contains(claim.group(1)))) {
      return token;
    }
    return claims.stream().map(it -> it.group(1) + it.group(2)).sorted().toList().toString();
  }

  private static boolean isBearer(String header) {
    return header.regionMatches(true, 0, BEARER, 0, BEARER.length());
  }

  private static String tokenOf(String header) {
    return (isBearer(header) ? header.substring(BEARER.length()) : header).strip();
  }

  /** Bedrock's quotas are an account's, whichever of its keys signs. */
  private static String signerOf(String signed) {
    Matcher key = AWS_KEY_ID.matcher(signed);
    if (!key.find()) {
      return TEMPORARY;
    }
    Matcher account = AWS_ACCOUNT.matcher(key.group(1));
    if (!account.matches()) {
      return key.group(1).startsWith("ASIA") ? TEMPORARY : key.group();
    }
    long bits = 0;
    for (int at = account.start(1); at < account.end(1); at++) {
      char digit = key.group(1).charAt(at);
      bits = (bits << 5) | (digit >= 'A' ? digit - 'A' : digit - '2' + 26);
    }
    return "aws account " + ((bits >> 4) & 0xFF_FFFF_FFFFL);
  }

  private static List<MatchResult> identityClaims(String payload) {
    return IDENTITY_CLAIM.matcher(decoded(payload, Base64.getUrlDecoder())).results().toList();
  }

  private static String decoded(String base64, Base64.Decoder decoder) {
    try {
      return new String(decoder.decode(base64), UTF_8);
    } catch (IllegalArgumentException notBase64) {
      return "";
    }
  }
}
