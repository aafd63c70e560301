import org.jspecify.annotations.NullMarked;

/**
 * What all client adapters share. Users meet {@link dev.llmbulkhead.http.HttpBulkhead}, {@link
 * dev.llmbulkhead.http.Caller} and {@link dev.llmbulkhead.http.Refusals}. Authors of adapters start
 * at {@link dev.llmbulkhead.http.adapter}.
 */
@NullMarked
module dev.llmbulkhead.http {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires dev.llmbulkhead.wire;

  exports dev.llmbulkhead.http;
  exports dev.llmbulkhead.http.adapter;
  exports dev.llmbulkhead.http.sdk to
      dev.llmbulkhead.anthropic,
      dev.llmbulkhead.genai,
      dev.llmbulkhead.openai,
      dev.llmbulkhead.springweb;
}
