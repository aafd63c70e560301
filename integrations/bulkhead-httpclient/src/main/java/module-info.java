import org.jspecify.annotations.NullMarked;

/** Protects the JDK's HTTP client. See {@link dev.llmbulkhead.httpclient.BulkheadHttpClient}. */
@NullMarked
module dev.llmbulkhead.httpclient {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive java.net.http;

  exports dev.llmbulkhead.httpclient;
}
