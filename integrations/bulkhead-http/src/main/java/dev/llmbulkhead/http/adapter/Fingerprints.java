package dev.llmbulkhead.http.adapter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.http.ReservedHeaders;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Digests that tell requests apart by where they go and as whom, and that hold no credential. */
final class Fingerprints {
  /** How the names of headers end that choose an account, at a provider or at a gateway to one. */
  private static final List<String> ACCOUNT_HEADERS =
      List.of(
          "authorization",
          "api-key",
          "apikey",
          "subscription-key",
          "virtual-key",
          "auth-token",
          "x-goog-user-project",
          "openai-organization",
          "openai-project",
          "anthropic-workspace-id");

  /** These differ between identical calls. Any other header may be a credential, so it counts. */
  private static final Pattern PER_REQUEST_HEADERS =
      Pattern.compile(
          "traceparent|tracestate|b3|x-b3-.*|x-datadog-.*|sentry-trace|x-amzn-trace-id"
              + "|x-cloud-trace-context|x-(client-|ms-client-)?request-id|x-correlation-id"
              + "|request-id|uber-trace-id|newrelic|elastic-apm-traceparent|x-dynatrace|sw8"
              + "|x-stainless-retry-count|content-length");

  /** An AWS signature is new on every request; the key that made it is not. */
  private static final Pattern AWS_KEY_ID = Pattern.compile("^AWS4-\\S+ Credential=[^/]+");

  private static final Pattern KEY_IN_QUERY = Pattern.compile("(?:^|&)(?:api[-_]?)?key=([^&]*)");

  private Fingerprints() {}

  /**
   * Names the provider quota that a request counts against: its host, account and model.
   *
   * @param unseen stands in for a credential that is added below the adapter
   */
  static String upstream(RequestHead head, String model, String unseen) {
    List<String> parts = new ArrayList<>();
    headers(head, Fingerprints::namesAccount)
        .forEach(
            (name, values) -> {
              for (String value : values) {
                Matcher aws = AWS_KEY_ID.matcher(value);
                parts.add(name + ":" + (aws.find() ? aws.group() : value));
              }
            });
    Matcher key = KEY_IN_QUERY.matcher(Objects.requireNonNullElse(head.uri().getRawQuery(), ""));
    if (key.find()) {
      parts.add(key.group(1));
    }
    if (parts.isEmpty()) {
      parts.add(unseen);
    }
    parts.add(String.valueOf(head.uri().getRawAuthority()).toLowerCase(Locale.ROOT));
    parts.add(model);
    return digest(parts);
  }

  /**
   * Names the requests that may share a reply. They are all of one client, since two clients can
   * differ in what the adapter never sees, such as a certificate or a signing key.
   */
  static String dedupScope(RequestHead head, String client, String usersScope) {
    List<String> parts = new ArrayList<>(List.of(client, usersScope, head.uri().toString()));
    headers(head, name -> !PER_REQUEST_HEADERS.matcher(name).matches())
        .forEach((name, values) -> values.forEach(value -> parts.add(name + ":" + value)));
    return digest(parts);
  }

  private static boolean namesAccount(String header) {
    for (String ending : ACCOUNT_HEADERS) {
      if (header.endsWith(ending)) {
        return true;
      }
    }
    return false;
  }

  private static Map<String, List<String>> headers(RequestHead head, Predicate<String> wanted) {
    Map<String, List<String>> sorted = new TreeMap<>();
    head.headers()
        .forEach(
            (name, values) -> {
              String lower = name.toLowerCase(Locale.ROOT);
              if (!ReservedHeaders.isReserved(lower) && wanted.test(lower)) {
                sorted.computeIfAbsent(lower, _ -> new ArrayList<>()).addAll(values);
              }
            });
    return sorted;
  }

  private static String digest(List<String> parts) {
    MessageDigest sha256;
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
    for (String part : parts) {
      byte[] bytes = part.getBytes(UTF_8);
      sha256.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      sha256.update(bytes);
    }
    return HexFormat.of().formatHex(sha256.digest());
  }
}
