import org.jspecify.annotations.NullMarked;

/** Protects google-genai. See {@link dev.llmbulkhead.genai.BulkheadGenAi}. */
@NullMarked
module dev.llmbulkhead.genai {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive com.google.genai;
  requires dev.llmbulkhead.okhttp;
  requires dev.llmbulkhead.wire;
  requires jdk.unsupported;
  requires okio;

  exports dev.llmbulkhead.genai;
}
