package dev.llmbulkhead.genai;

import com.google.genai.Client;
import com.google.genai.HttpApiClient;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.sdk.Copies;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Objects;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;

/**
 * Sends the model calls of a google-genai client through a bulkhead, and leaves its other requests
 * alone. Each of the SDK's retries is admitted anew, and a refusal is not retried.
 *
 * {@snippet :
 * Client client = BulkheadGenAi.protect(Client.builder().apiKey(key).build(), bulkhead);
 * }
 *
 * <p>This covers generation and embeddings, on the Gemini API and Vertex AI; Live and Interactions
 * are not admitted. {@code protect} changes the client that it is given. It sets private fields,
 * since the SDK's own hook would hide its retries, and throws if a version lacks one.
 */
public final class BulkheadGenAi {
  private BulkheadGenAi() {}

  /** Sends the calls of {@code client} through {@code bulkhead}, and returns that same client. */
  public static Client protect(Client client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Sends the calls of {@code client} where {@code bulkhead} says, and returns that same client,
   * since its class allows no view. Do this before other threads use it.
   *
   * @throws IllegalStateException if this version of the SDK is not laid out as expected
   */
  public static Client protect(Client client, HttpBulkhead bulkhead) {
    Objects.requireNonNull(client, "client");
    Objects.requireNonNull(bulkhead, "bulkhead");
    // The SDK's own hook, customHttpClient, is recent, and would hide its retries from us.
    try {
      Object api = field(client, "apiClient").get(client);
      Field http = field(api, "httpClient");
      http.set(api, admitting((OkHttpClient) http.get(api), bulkhead));
      if (api.getClass() == HttpApiClient.class) {
        Object forFutures = Copies.of(api, CallersApiClient.class);
        for (Object service : List.of(client.async.models, client.async.chats)) {
          field(service, "apiClient").set(service, forFutures);
        }
      }
      return client;
    } catch (ReflectiveOperationException | ClassCastException e) {
      throw new IllegalStateException(
          "This version of google-genai cannot be protected; 1.28.0 to 2.6.0 are known to work", e);
    }
  }

  private static OkHttpClient admitting(OkHttpClient bare, HttpBulkhead bulkhead) {
    OkHttpClient.Builder builder = bare.newBuilder();
    List<Interceptor> interceptors = builder.interceptors();
    if (interceptors.stream().noneMatch(WholeCall.class::isInstance)) {
      var threads = new CallThreads(bare.dispatcher());
      var whole = new WholeCall(bulkhead, threads);
      builder.dispatcher(threads.forWaiting());
      builder.eventListenerFactory(whole.notingCallers(bare.eventListenerFactory()));
      interceptors.addFirst(whole);
      interceptors.addLast(threads::send);
    }
    // Newer versions renew the access token after the retrier, and that should follow any wait.
    int place = interceptors.size() - 1;
    for (int i = 0; i < interceptors.size(); i++) {
      if (interceptors.get(i).getClass().getName().equals("com.google.genai.RetryInterceptor")) {
        place = i + 1;
      }
    }
    interceptors.add(place, new OneAttempt(BulkheadOkHttp.interceptor(bulkhead, builder)));
    return builder.build();
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name) && field.trySetAccessible()) {
          return field;
        }
      }
    }
    throw new NoSuchFieldException(owner.getClass().getName() + "." + name);
  }
}
