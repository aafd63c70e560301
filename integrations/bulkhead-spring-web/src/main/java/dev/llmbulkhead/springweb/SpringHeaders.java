package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.ReservedHeaders;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpRequest;

/** Spring 7's headers are no longer a map, so this keeps to the methods that 6.2 has too. */
final class SpringHeaders {
  private SpringHeaders() {}

  /** Fails on a Spring before 6.2, whose requests have no attributes. */
  static void requireSupportedSpring() {
    try {
      var unused = HttpRequest.class.getMethod("getAttributes");
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException(
          "llm-bulkhead does not work with this Spring. The oldest version that works is 6.2.", e);
    }
  }

  static Map<String, List<String>> toMap(HttpHeaders headers) {
    Map<String, List<String>> map = new LinkedHashMap<>();
    headers.forEach(map::put);
    return map;
  }

  static HttpHeaders addUnreserved(Map<String, List<String>> headers, HttpHeaders to) {
    headers.forEach(
        (name, values) -> {
          if (!ReservedHeaders.isReserved(name)) {
            to.addAll(name, values);
          }
        });
    return to;
  }
}
