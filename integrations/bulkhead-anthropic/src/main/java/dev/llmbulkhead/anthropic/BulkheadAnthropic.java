package dev.llmbulkhead.anthropic;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.AnthropicClientAsync;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import dev.llmbulkhead.http.sdk.SdkProxy;

/**
 * Sends the calls of an anthropic-java client through a bulkhead.
 *
 * {@snippet :
 * AnthropicClient client = BulkheadAnthropic.protect(AnthropicOkHttpClient.fromEnv(), bulkhead);
 * }
 *
 * <p>The result keeps all the settings of the given client, and shares its connections; closing
 * either closes both. Each attempt is admitted on its own. A refusal is a {@link
 * dev.llmbulkhead.BulkheadRejectedException}, which the SDK does not retry.
 */
public final class BulkheadAnthropic {
  private BulkheadAnthropic() {}

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static AnthropicClient protect(AnthropicClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go where {@code bulkhead} says. */
  public static AnthropicClient protect(AnthropicClient client, HttpBulkhead bulkhead) {
    return SdkProxy.of(
        AnthropicClient.class, client, new AnthropicSdk(), new RequestAdmitter(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static AnthropicClientAsync protect(AnthropicClientAsync client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /** Returns a view of {@code client} whose calls go where {@code bulkhead} says. */
  public static AnthropicClientAsync protect(AnthropicClientAsync client, HttpBulkhead bulkhead) {
    return SdkProxy.of(
        AnthropicClientAsync.class, client, new AnthropicSdk(), new RequestAdmitter(bulkhead));
  }
}
