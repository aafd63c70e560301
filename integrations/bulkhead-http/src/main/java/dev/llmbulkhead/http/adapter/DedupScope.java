package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.http.ReservedHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Names the requests that may share a reply. They are all of one client, since two clients can
 * differ in what the adapter never sees, such as a certificate or a signing key.
 */
final class DedupScope {
  static final String TRACING_HEADERS =
      "traceparent|tracestate|b3|x-b3-.*|x-datadog-.*|sentry-trace"
          + "|x-amzn-trace-id|x-cloud-trace-context|x-(client-|ms-client-)?request-id|x-correlation-id"
          + "|request-id|uber-trace-id|newrelic|elastic-apm-traceparent|x-dynatrace|sw8";

  /** These differ between identical calls. Any other header may be a credential, so it counts. */
  private static final Pattern PER_REQUEST_HEADERS =
      Pattern.compile(
          TRACING_HEADERS + "|x-stainless-(retry-count|timeout|read-timeout)|content-length");

  private DedupScope() {}

  static String of(RequestHead head, String client, String usersScope) {
    List<String> parts = new ArrayList<>(List.of(client, usersScope, head.uri().toString()));
    head.sortedHeaders(
            name ->
                !ReservedHeaders.isReserved(name) && !PER_REQUEST_HEADERS.matcher(name).matches())
        .forEach((name, values) -> values.forEach(value -> parts.add(name + ":" + value)));
    return Digest.of(parts);
  }
}
