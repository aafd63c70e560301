package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.bedrock.BulkheadBedrock;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.core.SdkBytes;
import software.amazon.awssdk.core.exception.ApiCallTimeoutException;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.HttpSigner;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeBaseClientBuilder;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.auth.scheme.BedrockRuntimeAuthSchemeProvider;
import software.amazon.awssdk.services.bedrockruntime.model.ConverseRequest;
import software.amazon.awssdk.services.bedrockruntime.model.InvokeModelRequest;

/** What is peculiar to the AWS SDK: signatures, its own retries and timeouts, and InvokeModel. */
@ParameterizedClass
@EnumSource(names = {"BEDROCK", "BEDROCK_ASYNC"})
class BedrockTest extends Scenario {
  private final AtomicReference<Instant> now =
      new AtomicReference<>(Instant.parse("2026-06-01T10:00:00Z"));
  private final Clock clock = ((InstantSource) now::get).withZone(ZoneOffset.UTC);
  private final AtomicReference<AwsCredentials> credentials =
      new AtomicReference<>(AwsSessionCredentials.create("ASIAOLD", "old", "old-token"));

  BedrockTest(Clients kind) {
    super(kind);
  }

  @Test
  void aRequestThatHasWaitedIsSignedAgainWithTheCredentialsOfThatMoment() throws Exception {
    use(slots(1).maxQueue(1));
    CompletableFuture<?> reply;
    try (Permit _ = takeSlot()) {
      reply = converse(BedrockSdkClient.request(Ask.plain()));
      awaitPending(1);
      now.set(now.get().plus(Duration.ofMinutes(6)));
      credentials.set(AwsSessionCredentials.create("ASIANEW", "new", "new-token"));
    }
    reply.join();

    assertIsSignedNow(provider.awaitCall(1));
    assertThat(provider.awaitCall(1).headers()).containsEntry("x-amz-security-token", "new-token");
  }

  @Test
  void aSignatureDoesNotCoverTheReservedHeadersThatWereRemoved() throws Exception {
    use(slots(1));
    credentials.set(AwsBasicCredentials.create("AKIA", "secret"));

    converse(BedrockSdkClient.request(Ask.plain().with(Caller.ofTenant("acme").headers()))).join();

    assertIsSignedNow(provider.awaitCall(1));
  }

  @Test
  void eachRetryIsAdmittedAndHeard() throws Exception {
    use(slots(1).maxQueue(1));
    client = open(HttpBulkhead.of(bulkhead), "key", 2);
    provider.enqueue(Reply.status(429), Reply.status(500));

    assertThat(ask(Ask.plain()).get()).isEqualTo(TEXT);

    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(3);
    assertThat(bulkhead.stats().quota().orElseThrow().throttled()).isOne();
  }

  @Test
  void theSdksTimeoutWithdrawsAWaiter() {
    use(slots(1).maxQueue(1));
    ConverseRequest hurried =
        BedrockSdkClient.request(Ask.plain()).toBuilder()
            .overrideConfiguration(settings -> settings.apiCallTimeout(Duration.ofMillis(100)))
            .build();
    try (Permit _ = takeSlot()) {
      assertThatThrownBy(() -> converse(hurried).join())
          .hasCauseInstanceOf(ApiCallTimeoutException.class);
      awaitPending(0);
    }
    assertThat(provider.calls()).isEmpty();
  }

  @Test
  void invokeModelIsAdmittedByItsProfileAndSettledByItsHeaders() {
    use(slots(1));
    String profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc";
    provider.enqueue(
        Reply.status(200)
            .header("x-amzn-bedrock-input-token-count", "10")
            .header("x-amzn-bedrock-output-token-count", "4")
            .body("{\"generation\":\"Hi\"}"));
    var request =
        InvokeModelRequest.builder()
            .modelId(profile)
            .body(SdkBytes.fromUtf8String("{\"prompt\":\"Hello\",\"max_gen_len\":7}"))
            .build();

    call(aws -> aws.invokeModel(request), aws -> aws.invokeModel(request)).join();

    var released = releases(1).getFirst();
    assertThat(released.call().request().model()).contains(profile);
    assertThat(released.call().reservation().maxOutput()).isEqualTo(7);
    assertThat(released.usage()).contains(TokenUsage.of(10, 4));
  }

  @Test
  void aClientThatItCannotOpenIsRefusedAtOnce() {
    use(slots(1));
    BedrockRuntimeClient wrapper =
        new BedrockRuntimeClient() {
          @Override
          public String serviceName() {
            return SERVICE_NAME;
          }

          @Override
          public void close() {}
        };
    assertThatIllegalArgumentException()
        .isThrownBy(() -> BulkheadBedrock.protect(wrapper, bulkhead))
        .withMessageContaining("BulkheadBedrock.build");
  }

  private CompletableFuture<?> converse(ConverseRequest request) {
    return call(aws -> aws.converse(request), aws -> aws.converse(request));
  }

  /** Each client is protected twice, and one slot shows that it is admitted once. */
  private CompletableFuture<?> call(
      Function<BedrockRuntimeClient, ?> blocking,
      Function<BedrockRuntimeAsyncClient, CompletableFuture<?>> async) {
    HttpBulkhead routes = HttpBulkhead.of(bulkhead);
    if (client.async) {
      var once =
          BulkheadBedrock.build(
              signing(BedrockRuntimeAsyncClient.builder()), BedrockSdkClient.NETTY, routes);
      var twice = BulkheadBedrock.protect(once, routes);
      return async.apply(twice).whenComplete((_, _) -> Thread.startVirtualThread(twice::close));
    }
    var once = BulkheadBedrock.protect(signing(BedrockRuntimeClient.builder()).build(), routes);
    return CompletableFuture.supplyAsync(
        () -> {
          try (var twice = BulkheadBedrock.protect(once, routes)) {
            return blocking.apply(twice);
          }
        },
        Thread::startVirtualThread);
  }

  private <B extends BedrockRuntimeBaseClientBuilder<B, ?>> B signing(B builder) {
    var usual = BedrockRuntimeAuthSchemeProvider.defaultProvider();
    return BedrockSdkClient.local(builder, provider.uri(), "key", 0)
        .credentialsProvider((AwsCredentialsProvider) credentials::get)
        .authSchemeProvider(
            call ->
                usual.resolveAuthScheme(call).stream()
                    .map(
                        option ->
                            option.toBuilder()
                                .putSignerProperty(HttpSigner.SIGNING_CLOCK, clock)
                                .build())
                    .toList());
  }

  /** Checks the signature as AWS would: by signing what arrived. */
  private void assertIsSignedNow(ReceivedCall sent) {
    String signature = sent.headers().get("authorization");
    var arrived =
        SdkHttpRequest.builder()
            .method(SdkHttpMethod.POST)
            .uri(provider.uri().resolve(sent.target()));
    for (String name : signature.replaceAll(".*SignedHeaders=|,.*", "").split(";", -1)) {
      arrived.putHeader(name, List.of(sent.headers().getOrDefault(name, "was not sent")));
    }
    var expected =
        AwsV4HttpSigner.create()
            .sign(
                signing ->
                    signing
                        .identity(credentials.get())
                        .request(arrived.build())
                        .payload(ContentStreamProvider.fromUtf8String(sent.body()))
                        .putProperty(AwsV4HttpSigner.REGION_NAME, "us-east-1")
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "bedrock")
                        .putProperty(HttpSigner.SIGNING_CLOCK, clock));
    assertThat(expected.request().firstMatchingHeader("Authorization")).contains(signature);
  }
}
