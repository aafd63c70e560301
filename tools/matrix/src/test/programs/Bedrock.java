package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.bedrock.BulkheadBedrock;
import java.net.URI;
import java.util.concurrent.atomic.AtomicLong;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.http.Protocol;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.model.ContentBlock;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseStreamResponseHandler;
import software.amazon.awssdk.services.bedrockruntime.model.Message;

/** Calls with the blocking client, and streams with the one on Netty. */
final class Bedrock implements Client {
  private static final String MODEL = "amazon.nova-pro-v1:0";
  private static final Message HELLO =
      Message.builder().role("user").content(ContentBlock.fromText("Hello")).build();

  private BedrockRuntimeClient client;
  private BedrockRuntimeAsyncClient asyncClient;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    // The simulator does not speak HTTP/2.
    var http1 = NettyNioAsyncHttpClient.builder().protocol(Protocol.HTTP1_1);
    client = BulkheadBedrock.protect(local(BedrockRuntimeClient.builder()).build(), bulkhead);
    asyncClient =
        BulkheadBedrock.protect(
            local(BedrockRuntimeAsyncClient.builder()).httpClientBuilder(http1).build(), bulkhead);
    return bulkhead;
  }

  @Override
  public String call() {
    var reply = client.converse(request -> request.modelId(MODEL).messages(HELLO));
    return reply.output().message().content().getFirst().text();
  }

  @Override
  public long stream() {
    var events = new AtomicLong();
    var handler =
        ConverseStreamResponseHandler.builder()
            .subscriber(event -> events.incrementAndGet())
            .build();
    asyncClient.converseStream(request -> request.modelId(MODEL).messages(HELLO), handler).join();
    return events.get();
  }

  private static <B extends AwsClientBuilder<B, ?>> B local(B builder) {
    return builder
        .endpointOverride(URI.create(PROVIDER))
        .region(Region.US_EAST_1)
        .credentialsProvider(
            StaticCredentialsProvider.create(AwsBasicCredentials.create("id", "secret")));
  }
}
