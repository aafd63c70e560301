package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.util.Optional;
import okhttp3.Call;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Response;

/**
 * Sends the LLM calls of an OkHttp client through a bulkhead, and leaves its other requests alone.
 *
 * {@snippet :
 * Call.Factory client = BulkheadOkHttp.protect(new OkHttpClient(), bulkhead);
 * }
 *
 * <p>This works by an interceptor, which can only wait by blocking. The wait uses up the call's
 * timeout, and enqueued calls beyond the dispatcher's limits wait in OkHttp's own queue, where the
 * bulkhead cannot see them. Prefer the adapter for your SDK if there is one.
 *
 * <p>A refusal is a reply of status 429 with {@code x-should-retry: false}, since SDKs would retry
 * an exception. See {@link #rejectionOf}.
 */
public final class BulkheadOkHttp {
  private BulkheadOkHttp() {}

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static Call.Factory protect(OkHttpClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns a view of {@code client} whose calls go where {@code bulkhead} says. A call, and its
   * callback, keep the {@link Caller} that made it.
   */
  public static Call.Factory protect(OkHttpClient client, HttpBulkhead bulkhead) {
    OkHttpClient.Builder builder = client.newBuilder();
    OkHttpClient admitting = builder.addInterceptor(interceptor(bulkhead, builder)).build();
    return request -> CallersCall.create(admitting, request, bulkhead);
  }

  /** Returns the interceptor alone. See {@link #interceptor(HttpBulkhead)}. */
  public static Interceptor interceptor(LlmBulkhead bulkhead) {
    return interceptor(HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns the interceptor alone, for an SDK that takes one or an {@link OkHttpClient}. Make one
   * for each client, and add it after any interceptor that sets credentials.
   *
   * <p>An enqueued call reaches it on another thread, so it knows the caller only from reserved
   * headers, or from a request tag of type {@link Caller}.
   *
   * @throws IllegalArgumentException if there are targets, which need {@link
   *     #interceptor(HttpBulkhead, OkHttpClient.Builder)}
   */
  public static Interceptor interceptor(HttpBulkhead bulkhead) {
    if (bulkhead.hasTargets()) {
      throw new IllegalArgumentException(
          "An interceptor alone cannot keep each target's credentials to its host. Use"
              + " BulkheadOkHttp.protect, or pass the client's builder too.");
    }
    return admitting(bulkhead);
  }

  /**
   * Returns the interceptor, for you to add to {@code client}. If there are targets, this gives the
   * client a network interceptor and an authenticator that keep each credential to its host; set
   * your own first.
   */
  public static Interceptor interceptor(HttpBulkhead bulkhead, OkHttpClient.Builder client) {
    if (bulkhead.hasTargets()) {
      CredentialGuard.addTo(client);
    }
    return admitting(bulkhead);
  }

  private static Interceptor admitting(HttpBulkhead bulkhead) {
    return new AdmittingInterceptor(new RequestAdmitter(bulkhead), new Heads());
  }

  /**
   * Returns the rejection that a reply stands for, or nothing if the provider sent it. If an SDK
   * has turned the reply into an exception, use {@link dev.llmbulkhead.http.Refusals#find}.
   */
  public static Optional<Rejection> rejectionOf(Response response) {
    return Optional.ofNullable(response.request().tag(Rejection.class));
  }
}
