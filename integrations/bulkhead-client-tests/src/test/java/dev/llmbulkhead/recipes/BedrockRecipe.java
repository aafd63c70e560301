package dev.llmbulkhead.recipes;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.bedrock.BulkheadBedrock;
import java.net.URI;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.model.ContentBlock;
import software.amazon.awssdk.services.bedrockruntime.model.Message;

public final class BedrockRecipe {
  private BedrockRecipe() {}

  public static void main(String[] args) {
    String model = "us.anthropic.claude-sonnet-4-6";
    LlmBulkhead bulkhead = LlmBulkhead.builder(model, 10).tokenBudget(200_000).build();
    var credentials = StaticCredentialsProvider.create(AwsBasicCredentials.create("key", "secret"));
    var builder =
        BedrockRuntimeClient.builder()
            .region(Region.US_EAST_1)
            .credentialsProvider(credentials)
            .endpointOverride(URI.create(args[0]));

    BedrockRuntimeClient client = BulkheadBedrock.protect(builder.build(), bulkhead);

    Message hello = Message.builder().role("user").content(ContentBlock.fromText("Hello")).build();
    var reply = client.converse(request -> request.modelId(model).messages(hello));

    System.out.print(reply.output().message().content().getFirst().text());
    System.out.println(" consumed " + bulkhead.stats().counters().consumedTokens());
    client.close();
  }
}
