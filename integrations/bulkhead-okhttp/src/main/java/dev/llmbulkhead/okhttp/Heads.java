package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.adapter.RequestHead;
import java.net.URI;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.Request;
import org.jspecify.annotations.Nullable;

/** Describes the requests and replies of one client. OkHttp's own conversions are slow. */
final class Heads {
  private record Parsed(HttpUrl url, URI uri) {}

  /** Most of a client's requests go where the one before went. */
  private volatile @Nullable Parsed latest;

  RequestHead of(Request request) {
    Parsed parsed = latest;
    if (parsed == null || !parsed.url.equals(request.url())) {
      parsed = new Parsed(request.url(), request.url().uri());
      latest = parsed;
    }
    return new RequestHead(request.method(), parsed.uri, toMap(request.headers()));
  }

  static Map<String, List<String>> toMap(Headers headers) {
    Map<String, List<String>> map = LinkedHashMap.newLinkedHashMap(headers.size());
    for (int i = 0; i < headers.size(); i++) {
      map.computeIfAbsent(headers.name(i), name -> new ArrayList<>(1)).add(headers.value(i));
    }
    return map;
  }

  static Headers toHeaders(Map<String, List<String>> map) {
    var headers = new Headers.Builder();
    map.forEach((name, values) -> values.forEach(value -> headers.addUnsafeNonAscii(name, value)));
    return headers.build();
  }
}
