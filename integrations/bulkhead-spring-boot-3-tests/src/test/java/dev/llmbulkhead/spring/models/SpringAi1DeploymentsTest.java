package dev.llmbulkhead.spring.models;

import io.micrometer.observation.ObservationRegistry;
import java.net.URI;
import java.util.List;
import org.springframework.ai.bedrock.converse.BedrockChatOptions;
import org.springframework.ai.bedrock.converse.BedrockProxyChatModel;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.model.tool.ToolCallingManager;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.http.Protocol;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;

class SpringAi1DeploymentsTest extends DeploymentScenarios {
  static {
    // No client here may ask a metadata service for anything.
    System.setProperty("aws.disableEc2Metadata", "true");
  }

  @Override
  List<String> providers() {
    return List.of("google", "ollama", "bedrock");
  }

  @Override
  ChatModel model(String provider, String url) {
    if (!provider.equals("bedrock")) {
      return super.model(provider, url);
    }
    var identity = StaticCredentialsProvider.create(AwsBasicCredentials.create("id", "own-secret"));
    return new BedrockProxyChatModel(
        BedrockRuntimeClient.builder()
            .endpointOverride(URI.create(url))
            .region(Region.US_EAST_1)
            .credentialsProvider(identity)
            .build(),
        BedrockRuntimeAsyncClient.builder()
            .endpointOverride(URI.create(url))
            .httpClientBuilder(NettyNioAsyncHttpClient.builder().protocol(Protocol.HTTP1_1))
            .region(Region.US_EAST_1)
            .credentialsProvider(identity)
            .build(),
        BedrockChatOptions.builder().model("amazon.nova-lite-v1:0").maxTokens(100).build(),
        ObservationRegistry.NOOP,
        ToolCallingManager.builder().build());
  }
}
