package dev.llmbulkhead.clients;

import dev.llmbulkhead.bedrock.BulkheadBedrock;
import java.io.EOFException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.document.Document;
import software.amazon.awssdk.http.Protocol;
import software.amazon.awssdk.http.async.SdkAsyncHttpClient;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.model.ContentBlock;
import software.amazon.awssdk.services.bedrockruntime.model.ContentBlockDeltaEvent;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseRequest;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseResponse;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseStreamMetadataEvent;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseStreamRequest;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseStreamResponseHandler;
import software.amazon.awssdk.services.bedrockruntime.model.CountTokensRequest;
import software.amazon.awssdk.services.bedrockruntime.model.Message;
import software.amazon.awssdk.services.bedrockruntime.model.Tool;
import software.amazon.awssdk.services.bedrockruntime.model.ToolConfiguration;
import software.amazon.awssdk.services.bedrockruntime.model.ToolInputSchema;
import software.amazon.awssdk.services.bedrockruntime.model.ToolResultContentBlock;

/** Only the asynchronous client can stream, so the blocking style waits for that one's streams. */
final class BedrockSdkClient extends Client {
  /**
   * The simulator speaks HTTP/1.1 alone. One client serves all, as its threads are slow to stop.
   */
  static final SdkAsyncHttpClient NETTY =
      NettyNioAsyncHttpClient.builder().protocol(Protocol.HTTP1_1).build();

  private final BedrockRuntimeClient blocking;
  private final BedrockRuntimeAsyncClient nonBlocking;

  BedrockSdkClient(Setup setup) {
    super(setup);
    var bare =
        local(BedrockRuntimeClient.builder(), setup.provider(), setup.key(), setup.retries());
    var bareAsync =
        local(BedrockRuntimeAsyncClient.builder(), setup.provider(), setup.key(), setup.retries());
    blocking = async ? null : BulkheadBedrock.protect(bare.build(), setup.bulkhead());
    nonBlocking = BulkheadBedrock.protect(bareAsync.httpClient(NETTY).build(), setup.bulkhead());
  }

  /** Sets all that the SDK would otherwise look for on the machine. */
  static <B extends AwsClientBuilder<B, ?>> B local(
      B builder, URI provider, String key, int retries) {
    var credentials = AwsBasicCredentials.create(key.replace(' ', '-'), "secret");
    var strategy =
        AwsRetryStrategy.standardRetryStrategy().toBuilder()
            .maxAttempts(retries + 1)
            .backoffStrategy(BackoffStrategy.retryImmediately())
            .throttlingBackoffStrategy(BackoffStrategy.retryImmediately())
            .build();
    return builder
        .region(Region.US_EAST_1)
        .defaultsMode(DefaultsMode.LEGACY)
        .endpointOverride(provider)
        .credentialsProvider(StaticCredentialsProvider.create(credentials))
        .overrideConfiguration(
            settings ->
                settings
                    .retryStrategy(strategy)
                    .defaultProfileFile(ProfileFile.aggregator().build()));
  }

  @Override
  void call(Ask ask, Answer answer) throws InterruptedException, ExecutionException {
    if (ask.streamed()) {
      stream(request(ask), answer);
    } else if (async) {
      var reply = nonBlocking.converse(request(ask));
      answer.cancelWith(() -> reply.cancel(true));
      var _ = reply.thenApply(BedrockSdkClient::text).whenComplete(answer::whole);
    } else {
      answer.cancelWith(Thread.currentThread()::interrupt);
      answer.whole(text(blocking.converse(request(ask))), null);
    }
  }

  private void stream(ConverseRequest plain, Answer answer)
      throws InterruptedException, ExecutionException {
    var ended = new CompletableFuture<Boolean>();
    var enough = new CompletableFuture<Boolean>();
    var handler =
        ConverseStreamResponseHandler.builder()
            .subscriber(
                event -> {
                  if (event instanceof ConverseStreamMetadataEvent) {
                    ended.complete(true);
                  } else if (event instanceof ContentBlockDeltaEvent piece
                      && !answer.piece(piece.delta().text())) {
                    enough.complete(true);
                  }
                })
            .build();
    var request =
        ConverseStreamRequest.builder()
            .modelId(plain.modelId())
            .messages(plain.messages())
            .inferenceConfig(plain.inferenceConfig())
            .toolConfig(plain.toolConfig())
            .overrideConfiguration(plain.overrideConfiguration().orElseThrow())
            .build();
    CompletableFuture<Void> whole = nonBlocking.converseStream(request, handler);
    answer.cancelWith(() -> enough.complete(true));
    var _ = enough.thenRun(() -> whole.cancel(true));
    // Over HTTP/1.1 the SDK takes a dropped connection for the stream's end.
    var _ =
        whole.whenComplete(
            (_, failure) ->
                ended.completeExceptionally(
                    failure == null ? new EOFException("no metadata") : failure));
    if (async) {
      var _ = ended.whenComplete((_, failure) -> answer.end(failure));
    } else {
      ended.get();
      answer.end(null);
    }
  }

  static ConverseRequest request(Ask ask) {
    List<ContentBlock> content = new ArrayList<>(List.of(ContentBlock.fromText(ask.prompt())));
    if (ask.round() == Ask.Round.BRINGS_RESULT) {
      var sunny = ToolResultContentBlock.fromText("sunny");
      content.add(ContentBlock.fromToolResult(result -> result.toolUseId("1").content(sunny)));
    }
    var schema = ToolInputSchema.fromJson(Document.fromMap(Map.of()));
    Tool weather = Tool.fromToolSpec(tool -> tool.name("weather").inputSchema(schema));
    return ConverseRequest.builder()
        .modelId(ask.model())
        .inferenceConfig(config -> config.maxTokens(Ask.MAX_TOKENS))
        .messages(Message.builder().role("user").content(content).build())
        .toolConfig(
            ask.round() == Ask.Round.NO_TOOLS
                ? null
                : ToolConfiguration.builder().tools(weather).build())
        .overrideConfiguration(headers(ask))
        .build();
  }

  private static AwsRequestOverrideConfiguration headers(Ask ask) {
    var settings = AwsRequestOverrideConfiguration.builder();
    ask.headers().forEach(settings::putHeader);
    return settings.build();
  }

  private static String text(ConverseResponse reply) {
    return reply.output().message().content().getFirst().text();
  }

  @Override
  String freshToken() {
    return "ASIA" + System.nanoTime();
  }

  /** Counting tokens is the closer call: it is a POST to a model. */
  @Override
  void listModels(Ask ask) {
    var request =
        CountTokensRequest.builder()
            .modelId(ask.model())
            .input(input -> input.converse(converse -> converse.messages(request(ask).messages())))
            .overrideConfiguration(headers(ask))
            .build();
    var _ = async ? nonBlocking.countTokens(request).join() : blocking.countTokens(request);
  }

  @Override
  void close() {
    nonBlocking.close();
    if (blocking != null) {
      blocking.close();
    }
  }
}
