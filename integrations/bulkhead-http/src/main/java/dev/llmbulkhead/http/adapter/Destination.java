package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.http.ReservedHeaders;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Where one attempt of a request goes, and how it differs from what the client made.
 *
 * @param uri with its query; it has no host if the client's own has none
 * @param foreign whether the client's credentials and cookies must stay behind
 * @param ownHeaders the target's, with names in lower case
 * @param forwarded more names of headers that the target may get, in lower case
 * @param awsRegion the region to sign for, if the client signs
 * @param edit the change to make to the body
 */
public record Destination(
    URI uri,
    boolean foreign,
    Map<String, String> ownHeaders,
    Set<String> forwarded,
    Optional<String> awsRegion,
    Optional<BodyEdit> edit) {

  /** Any other header may be a credential, or name an account. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "accept(-encoding|-language)?|content-(type|length|encoding)|transfer-encoding|user-agent"
              + "|cache-control|idempotency-key|anthropic-(version|beta)|openai-beta|x-stainless-.*"
              + "|x-goog-api-client|x-server-timeout|amz-sdk-.*|x-amzn-bedrock-.*|"
              + DedupScope.TRACING_HEADERS);

  /** Copies the headers. */
  public Destination {
    ownHeaders = Map.copyOf(ownHeaders);
    forwarded = Set.copyOf(forwarded);
  }

  /** Says whether two URIs have the same scheme, host and port. */
  public static boolean sameOrigin(URI one, URI other) {
    return originOf(one).equals(originOf(other));
  }

  private static String originOf(URI uri) {
    String origin = (uri.getScheme() + "://" + uri.getRawAuthority()).toLowerCase(Locale.ROOT);
    String usualPort = origin.startsWith("https:") ? ":443" : ":80";
    return origin.endsWith(usualPort)
        ? origin.substring(0, origin.length() - usualPort.length())
        : origin;
  }

  /** Returns all the headers to send in place of the client's. Their names ignore case. */
  public Map<String, List<String>> headers(Map<String, List<String>> clients) {
    Map<String, List<String>> sent = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    clients.forEach(
        (name, values) -> {
          if (!ReservedHeaders.isReserved(name) && passes(name.toLowerCase(Locale.ROOT))) {
            sent.put(name, values);
          }
        });
    Encodings.narrowed(sent).ifPresent(it -> sent.put(RequestHead.ACCEPT_ENCODING, List.of(it)));
    ownHeaders.forEach((name, value) -> sent.put(name, List.of(value)));
    edit.ifPresent(it -> sent.replace("content-length", List.of(Long.toString(it.length()))));
    return sent;
  }

  private boolean passes(String header) {
    return !foreign || forwarded.contains(header) || HARMLESS.matcher(header).matches();
  }

  Destination with(Optional<BodyEdit> change) {
    return new Destination(uri, foreign, ownHeaders, forwarded, awsRegion, change);
  }

  /** Leaves out the query and the headers, which hold credentials. */
  @Override
  public String toString() {
    return "Destination[" + uri.getHost() + uri.getPath() + "]";
  }
}
