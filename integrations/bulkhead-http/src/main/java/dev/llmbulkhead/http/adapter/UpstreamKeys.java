package dev.llmbulkhead.http.adapter;

import static java.util.Objects.requireNonNullElse;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names the provider quota that a client's request counts against: its host, account and model. The
 * name holds no credential, outlasts a token's refresh, and is the same in every replica.
 */
final class UpstreamKeys {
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

  private static final Pattern KEY_IN_QUERY = Pattern.compile("(?:^|&)(?:api[-_]?)?key=([^&]*)");

  /** Azure's quota is a deployment's, and Vertex's a project's in one location, whoever calls. */
  private static final Pattern QUOTA_IN_PATH =
      Pattern.compile("/openai/deployments/[^/]+/|/projects/[^/]+/locations/[^/]+/");

  /** The host of one Azure resource, whose two keys and whose tokens all reach the same quotas. */
  private static final Pattern AZURE_RESOURCE =
      Pattern.compile("[^.]+\\.(openai|cognitiveservices|services\\.ai)\\.azure\\.(com|us|cn)");

  private static final int MAX_HOSTS = 256;

  private final String unseenCredential;
  private final Map<String, Rotation> rotationByHost = new ConcurrentHashMap<>();
  private volatile @Nullable Known latest;

  private record Known(URI uri, Map<String, List<String>> accounts, String model, String key) {}

  /** {@code unseenCredential} stands in for one that is added beneath the adapter. */
  UpstreamKeys(String unseenCredential) {
    this.unseenCredential = unseenCredential;
  }

  /** Most of a client's requests go where the one before went. */
  String of(RequestHead head, String model) {
    Map<String, List<String>> accounts = head.sortedHeaders(UpstreamKeys::namesAccount);
    Known known = latest;
    if (known == null
        || !known.model.equals(model)
        || !known.uri.equals(head.uri())
        || !known.accounts.equals(accounts)) {
      known = new Known(head.uri(), accounts, model, key(head.uri(), accounts, model));
      latest = known;
    }
    return known.key;
  }

  /** Notes that a request has been answered with a 429. */
  void throttled(RequestHead head) {
    rotationAt(head.uri()).throttled();
  }

  private String key(URI uri, Map<String, List<String>> accounts, String model) {
    List<String> parts = new ArrayList<>(List.of(hostOf(uri), model));
    if (!AZURE_RESOURCE.matcher(requireNonNullElse(uri.getHost(), "")).matches()) {
      List<String> account = account(uri, accounts);
      parts.addAll(account.isEmpty() ? List.of(unseenCredential) : account);
    }
    return Digest.of(parts);
  }

  private List<String> account(URI uri, Map<String, List<String>> headers) {
    List<String> parts = new ArrayList<>();
    Matcher quota = QUOTA_IN_PATH.matcher(requireNonNullElse(uri.getPath(), ""));
    boolean inPath = quota.find();
    if (inPath) {
      parts.add(quota.group());
    }
    headers.forEach(
        (name, values) -> {
          // A gateway before such a path may still have a limit for each key of its own.
          if (!(inPath && name.equals("authorization"))) {
            values.forEach(value -> parts.add(name + ":" + holderOf(uri, name, value)));
          }
        });
    Matcher key = KEY_IN_QUERY.matcher(requireNonNullElse(uri.getRawQuery(), ""));
    if (key.find()) {
      parts.add(key.group(1));
    }
    return parts;
  }

  private String holderOf(URI uri, String header, String value) {
    boolean refreshed =
        header.equals("authorization")
            && Credentials.isOpaque(value)
            && rotationAt(uri).continuesWith(value);
    return refreshed ? Credentials.TEMPORARY : Credentials.holderOf(value);
  }

  private Rotation rotationAt(URI uri) {
    if (rotationByHost.size() > MAX_HOSTS) {
      rotationByHost.clear();
    }
    return rotationByHost.computeIfAbsent(hostOf(uri), host -> new Rotation());
  }

  private static String hostOf(URI uri) {
    return String.valueOf(uri.getRawAuthority()).toLowerCase(Locale.ROOT);
  }

  private static boolean namesAccount(String header) {
    for (String ending : ACCOUNT_HEADERS) {
      if (header.endsWith(ending)) {
        return true;
      }
    }
    return false;
  }
}
