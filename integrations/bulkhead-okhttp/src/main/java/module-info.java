import org.jspecify.annotations.NullMarked;

/** Protects OkHttp. See {@link dev.llmbulkhead.okhttp.BulkheadOkHttp}. */
@NullMarked
module dev.llmbulkhead.okhttp {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive okhttp3;
  requires okio;
  // OkHttp is an automatic module, which cannot ask for this itself.
  requires kotlin.stdlib;

  exports dev.llmbulkhead.okhttp;
}
