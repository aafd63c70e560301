package dev.llmbulkhead.http.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts together what the SDKs keep in parts. Their older releases have no way to do that. */
public final class SdkParts {
  private SdkParts() {}

  /** Returns headers or query parameters as a map. */
  public static Map<String, List<String>> map(
      Set<String> names, Function<String, List<String>> values) {
    Map<String, List<String>> map = HashMap.newHashMap(names.size());
    names.forEach(name -> map.put(name, values.apply(name)));
    return map;
  }

  /** Returns a request's URI, which has no host if the SDK's transport chooses that. */
  public static URI uri(
      @Nullable String baseUrl, List<String> segments, Map<String, List<String>> query) {
    var uri = new StringBuilder(Objects.requireNonNullElse(baseUrl, ""));
    for (String segment : segments) {
      if (uri.isEmpty() || uri.charAt(uri.length() - 1) != '/') {
        uri.append('/');
      }
      uri.append(encode(segment));
    }
    char separator = '?';
    for (Map.Entry<String, List<String>> parameter : query.entrySet()) {
      for (String value : parameter.getValue()) {
        uri.append(separator).append(encode(parameter.getKey())).append('=').append(encode(value));
        separator = '&';
      }
    }
    return URI.create(uri.toString());
  }

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  /** Returns a URI's scheme, host and port, or null if the SDK's transport chooses those. */
  public static @Nullable String originOf(URI uri) {
    return uri.getScheme() == null ? null : uri.getScheme() + "://" + uri.getRawAuthority();
  }

  /** Returns the segments of a URI's path, decoded. */
  public static List<String> segmentsOf(URI uri) {
    return Stream.of(uri.getRawPath().split("/", -1))
        .skip(1)
        .map(segment -> URLDecoder.decode(segment.replace("+", "%2B"), UTF_8))
        .toList();
  }

  /** Returns a URI's query parameters, decoded. */
  public static Map<String, List<String>> queryOf(URI uri) {
    Map<String, List<String>> query = new LinkedHashMap<>();
    for (String parameter : Objects.requireNonNullElse(uri.getRawQuery(), "").split("&", -1)) {
      String[] parts = parameter.split("=", 2);
      if (parts.length == 2) {
        query
            .computeIfAbsent(URLDecoder.decode(parts[0], UTF_8), name -> new ArrayList<>())
            .add(URLDecoder.decode(parts[1], UTF_8));
      }
    }
    return query;
  }
}
