import org.jspecify.annotations.NullMarked;

/** Protects clients of anthropic-java. See {@link dev.llmbulkhead.anthropic.BulkheadAnthropic}. */
@NullMarked
module dev.llmbulkhead.anthropic {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive com.anthropic.core;
  requires jdk.unsupported;

  exports dev.llmbulkhead.anthropic;
}
