package dev.llmbulkhead.bedrock;

import static software.amazon.awssdk.core.client.config.SdkClientOption.ASYNC_HTTP_CLIENT;
import static software.amazon.awssdk.core.client.config.SdkClientOption.EXECUTION_INTERCEPTORS;
import static software.amazon.awssdk.core.client.config.SdkClientOption.SYNC_HTTP_CLIENT;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import software.amazon.awssdk.core.SdkPlugin;
import software.amazon.awssdk.core.client.config.SdkClientConfiguration;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.async.SdkAsyncHttpClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClientBuilder;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClientBuilder;

/**
 * Sends the Converse and InvokeModel calls of a Bedrock client through a bulkhead, streams
 * included, and leaves its other requests alone.
 *
 * {@snippet :
 * BedrockRuntimeClient client = BulkheadBedrock.protect(BedrockRuntimeClient.create(), bulkhead);
 * }
 *
 * <p>Each of the SDK's retries is admitted anew, and a refusal is not retried. A request that has
 * waited is signed again. The wait counts towards the SDK's call and attempt timeouts.
 *
 * <p>The SDK shows nobody the HTTP client of a built client, so {@code protect} reads that by
 * reflection, and fails at once if it cannot. {@code build} uses only the SDK's own hooks.
 *
 * <p>Bidirectional streams are not admitted. A request is signed again, with current credentials,
 * if it has waited over 30 s or had reserved headers.
 */
public final class BulkheadBedrock {
  private BulkheadBedrock() {}

  /** Returns a copy of {@code client} whose calls go through {@code bulkhead}. */
  public static BedrockRuntimeClient protect(BedrockRuntimeClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns a copy of {@code client} whose calls go where {@code bulkhead} says. They share their
   * connections, so closing either closes both.
   *
   * @throws IllegalArgumentException if the client is not one that the SDK's builder made
   */
  public static BedrockRuntimeClient protect(BedrockRuntimeClient client, HttpBulkhead bulkhead) {
    var admitter = new RequestAdmitter(bulkhead);
    return copy(
        client,
        (settings, calls) ->
            settings.option(
                SYNC_HTTP_CLIENT,
                new AdmittingClient(settings.option(SYNC_HTTP_CLIENT), admitter, calls)));
  }

  /** Returns a copy of {@code client} whose calls go through {@code bulkhead}. */
  public static BedrockRuntimeAsyncClient protect(
      BedrockRuntimeAsyncClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Like {@link #protect(BedrockRuntimeClient, HttpBulkhead)}. A call waits without a thread, and
   * its future and its stream's handler keep the caller that made it.
   */
  public static BedrockRuntimeAsyncClient protect(
      BedrockRuntimeAsyncClient client, HttpBulkhead bulkhead) {
    var admitter = new RequestAdmitter(bulkhead);
    BedrockRuntimeAsyncClient copy =
        copy(
            CallersClient.unwrap(client),
            (settings, calls) ->
                settings.option(
                    ASYNC_HTTP_CLIENT,
                    new AdmittingAsyncClient(settings.option(ASYNC_HTTP_CLIENT), admitter, calls)));
    return CallersClient.wrap(copy, bulkhead);
  }

  /** Builds a protected client that sends through {@code http}, which stays yours to close. */
  public static BedrockRuntimeClient build(
      BedrockRuntimeClientBuilder builder, SdkHttpClient http, HttpBulkhead bulkhead) {
    var calls = new SdkCalls();
    var admitting = new AdmittingClient(http, new RequestAdmitter(bulkhead), calls);
    return builder.httpClient(admitting).addPlugin(adding(calls)).build();
  }

  /** Builds a protected client that sends through {@code http}, which stays yours to close. */
  public static BedrockRuntimeAsyncClient build(
      BedrockRuntimeAsyncClientBuilder builder, SdkAsyncHttpClient http, HttpBulkhead bulkhead) {
    var calls = new SdkCalls();
    var admitting = new AdmittingAsyncClient(http, new RequestAdmitter(bulkhead), calls);
    return CallersClient.wrap(
        builder.httpClient(admitting).addPlugin(adding(calls)).build(), bulkhead);
  }

  private static SdkPlugin adding(ExecutionInterceptor interceptor) {
    return client ->
        client.overrideConfiguration(
            client.overrideConfiguration().toBuilder()
                .addExecutionInterceptor(interceptor)
                .build());
  }

  private static <C> C copy(C client, BiConsumer<SdkClientConfiguration.Builder, SdkCalls> change) {
    @SuppressWarnings("unchecked") // It is the class of a C.
    var type = (Class<? extends C>) Objects.requireNonNull(client, "client").getClass();
    try {
      Field field = type.getDeclaredField("clientConfiguration");
      Constructor<? extends C> constructor =
          type.getDeclaredConstructor(SdkClientConfiguration.class);
      field.setAccessible(true);
      constructor.setAccessible(true);
      SdkClientConfiguration.Builder settings =
          ((SdkClientConfiguration) field.get(client)).toBuilder();
      change.accept(settings, callsOf(settings));
      return constructor.newInstance(settings.build());
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(
          type.getName()
              + " is not a client as the SDK's builder makes them in versions 2.36 to 2.59. Protect"
              + " the client beneath any wrapper, or use BulkheadBedrock.build",
          e);
    }
  }

  /** A client that is protected twice has one, which tells the outer layer about each call. */
  private static SdkCalls callsOf(SdkClientConfiguration.Builder settings) {
    List<ExecutionInterceptor> interceptors =
        new ArrayList<>(settings.option(EXECUTION_INTERCEPTORS));
    for (ExecutionInterceptor interceptor : interceptors) {
      if (interceptor instanceof SdkCalls calls) {
        return calls;
      }
    }
    var calls = new SdkCalls();
    interceptors.add(calls);
    settings.option(EXECUTION_INTERCEPTORS, interceptors);
    return calls;
  }
}
