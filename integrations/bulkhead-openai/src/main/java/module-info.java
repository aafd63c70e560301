import org.jspecify.annotations.NullMarked;

/** Protects clients of openai-java. See {@link dev.llmbulkhead.openai.BulkheadOpenAi}. */
@NullMarked
module dev.llmbulkhead.openai {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive openai.java.core;
  requires jdk.unsupported;

  exports dev.llmbulkhead.openai;
}
