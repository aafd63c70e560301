package dev.llmbulkhead.httpclient;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import java.net.http.HttpClient;
import java.security.NoSuchAlgorithmException;
import java.util.Objects;
import javax.net.ssl.SSLContext;

/**
 * Sends the LLM calls of a JDK {@link HttpClient} through a bulkhead, and leaves its other requests
 * alone.
 *
 * {@snippet :
 * HttpClient client = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
 * }
 *
 * <p>A refusal is a {@link dev.llmbulkhead.BulkheadRejectedException}. A reply that is read as a
 * stream holds its capacity until it ends, so close one that you leave unfinished. A request's own
 * timeout starts once it is admitted.
 *
 * <p>{@code shutdown} and {@code close} let the calls that wait for admission run first. {@code
 * shutdownNow} fails the asynchronous ones at once, and a blocking one when it is admitted. A
 * request's {@code timeout} also bounds the reading of its body. It does not bound the wait for
 * admission; the caller's timeout does.
 */
public final class BulkheadHttpClient {
  private BulkheadHttpClient() {}

  /** Returns a view of {@code client} whose calls go through {@code bulkhead}. */
  public static HttpClient protect(HttpClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns a view of {@code client} whose calls go where {@code bulkhead} says.
   *
   * @throws IllegalArgumentException if there are targets, and the client follows redirects or has
   *     an authenticator
   */
  public static HttpClient protect(HttpClient client, HttpBulkhead bulkhead) {
    Objects.requireNonNull(client, "client");
    if (bulkhead.hasTargets()
        && (client.followRedirects() != HttpClient.Redirect.NEVER
            || client.authenticator().isPresent())) {
      throw new IllegalArgumentException(
          "A client with targets must follow no redirects and have no authenticator, since either"
              + " could take a credential to another host");
    }
    return new ProtectedClient(client, new RequestAdmitter(bulkhead, addsNoCredential(client)));
  }

  /** Such clients are all the same caller to a server that takes no key, as a local one may. */
  private static boolean addsNoCredential(HttpClient client) {
    try {
      return client.getClass().getModule().equals(HttpClient.class.getModule())
          && client.authenticator().isEmpty()
          && client.cookieHandler().isEmpty()
          && client.sslContext().equals(SSLContext.getDefault());
    } catch (NoSuchAlgorithmException e) {
      return false;
    }
  }
}
