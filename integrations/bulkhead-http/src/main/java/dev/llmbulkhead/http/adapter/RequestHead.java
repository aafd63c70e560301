package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.http.ReservedHeaders;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * A request without its body, as the caller made it.
 *
 * @param method such as {@code POST}
 * @param uri with its query
 * @param headers with names in any case, the reserved ones included
 */
public record RequestHead(String method, URI uri, Map<String, List<String>> headers) {
  /** The name of the header that {@link #readableEncodings} is for. */
  public static final String ACCEPT_ENCODING = "Accept-Encoding";

  /**
   * Returns the {@code Accept-Encoding} to send instead, if the request may run a model and asks
   * for an encoding in which its usage could not be read.
   */
  public Optional<String> readableEncodings() {
    return Encodings.narrowed(headers).filter(value -> RequestAdmitter.mayRunModel(method, uri));
  }

  /** Returns the names of the headers that must not be sent. */
  public Set<String> reservedNames() {
    Set<String> names = new HashSet<>();
    for (String name : headers.keySet()) {
      if (ReservedHeaders.isReserved(name)) {
        names.add(name);
      }
    }
    return names;
  }

  /** Returns some of the headers, with their names in lower case and in order. */
  Map<String, List<String>> sortedHeaders(Predicate<String> wanted) {
    Map<String, List<String>> sorted = new TreeMap<>();
    headers.forEach(
        (name, values) -> {
          String lower = name.toLowerCase(Locale.ROOT);
          if (wanted.test(lower)) {
            sorted.computeIfAbsent(lower, absent -> new ArrayList<>()).addAll(values);
          }
        });
    return sorted;
  }

  /** Leaves out the query and the headers, which hold credentials. */
  @Override
  public String toString() {
    return method + " " + uri.getPath();
  }
}
