package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.http.ReservedHeaders;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A request without its body, as the caller made it. */
public record RequestHead(String method, URI uri, Map<String, List<String>> headers) {
  /** Returns the names of the headers that must not be sent. */
  public Set<String> reservedNames() {
    return headers.keySet().stream()
        .filter(ReservedHeaders::isReserved)
        .collect(Collectors.toSet());
  }

  /** Leaves out the query and the headers, which hold credentials. */
  @Override
  public String toString() {
    return method + " " + uri.getPath();
  }
}
