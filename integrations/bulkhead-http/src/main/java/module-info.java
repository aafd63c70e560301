import org.jspecify.annotations.NullMarked;

/**
 * What all client adapters share. Users meet {@link dev.llmbulkhead.http.HttpBulkhead}, {@link
 * dev.llmbulkhead.http.Caller} and {@link dev.llmbulkhead.http.Refusals}.
 */
@NullMarked
module dev.llmbulkhead.http {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires dev.llmbulkhead.wire;
  requires tools.jackson.databind;

  exports dev.llmbulkhead.http;
  exports dev.llmbulkhead.http.adapter to
      dev.llmbulkhead.anthropic,
      dev.llmbulkhead.httpclient,
      dev.llmbulkhead.okhttp,
      dev.llmbulkhead.openai;
}
