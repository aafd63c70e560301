import org.jspecify.annotations.NullMarked;

/** Protects the AWS SDK's Bedrock clients. See {@link dev.llmbulkhead.bedrock.BulkheadBedrock}. */
@NullMarked
module dev.llmbulkhead.bedrock {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive software.amazon.awssdk.http;
  requires transitive software.amazon.awssdk.services.bedrockruntime;
  requires org.reactivestreams;
  requires software.amazon.awssdk.awscore;
  requires software.amazon.awssdk.core;
  requires software.amazon.awssdk.http.auth.aws;
  requires software.amazon.awssdk.http.auth.spi;
  requires software.amazon.awssdk.identity.spi;
  requires software.amazon.awssdk.metrics;
  requires software.amazon.awssdk.utils;

  exports dev.llmbulkhead.bedrock;
}
