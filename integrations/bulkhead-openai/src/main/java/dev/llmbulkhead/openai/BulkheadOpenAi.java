package dev.llmbulkhead.openai;

import com.openai.client.OpenAIClient;
import com.openai.client.OpenAIClientAsync;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import dev.llmbulkhead.http.sdk.SdkProxy;

/**
 * Sends the calls of an openai-java client through a bulkhead.
 *
 * {@snippet :
 * OpenAIClient client = BulkheadOpenAi.protect(OpenAIOkHttpClient.fromEnv(), bulkhead);
 * }
 *
 * <p>The result keeps all the settings of the given client, and shares its connections; closing
 * either closes both. Each attempt is admitted on its own. A refusal is a {@link
 * dev.llmbulkhead.BulkheadRejectedException}, which the SDK does not retry.
 *
 * <p>{@code async()} and {@code withOptions} of the result are protected too. A WebSocket
 * connection is not admitted. The SDK has no getter for its transport, so the adapter reads one
 * private field; {@code protect} throws if a version lacks it.
 */
public final class BulkheadOpenAi {
  private BulkheadOpenAi() {}

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static OpenAIClient protect(OpenAIClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go where {@code bulkhead} says. */
  public static OpenAIClient protect(OpenAIClient client, HttpBulkhead bulkhead) {
    return SdkProxy.of(OpenAIClient.class, client, new OpenAiSdk(), new RequestAdmitter(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static OpenAIClientAsync protect(OpenAIClientAsync client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go where {@code bulkhead} says. */
  public static OpenAIClientAsync protect(OpenAIClientAsync client, HttpBulkhead bulkhead) {
    return SdkProxy.of(
        OpenAIClientAsync.class, client, new OpenAiSdk(), new RequestAdmitter(bulkhead));
  }
}
