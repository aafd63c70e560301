package dev.llmbulkhead.springweb;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import java.util.Optional;
import org.springframework.http.client.reactive.ClientHttpConnector;
import org.springframework.web.reactive.function.client.WebClient;

/**
 * Sends the LLM calls of a {@link WebClient} through a bulkhead, and leaves its other requests
 * alone.
 *
 * {@snippet :
 * WebClient client = BulkheadWebClient.protect(WebClient.create(baseUrl), bulkhead);
 * }
 *
 * <p>A call waits without a thread or a connection, beneath all filters, and a cancel withdraws it.
 * Its caller is the one in the Reactor context under the key {@code Caller.class}, filled in by the
 * subscribing thread's, and then by that of the thread that built the request. A refusal is a
 * {@link dev.llmbulkhead.BulkheadRejectedException}.
 *
 * <p>A request to a target with another host or credentials of its own follows no redirect, and has
 * none of the headers that the HTTP library is itself set up to add.
 */
public final class BulkheadWebClient {
  private BulkheadWebClient() {}

  /** Returns a copy of {@code client} whose calls go through {@code bulkhead}. */
  public static WebClient protect(WebClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns a copy of {@code client} whose calls go where {@code bulkhead} says. Spring has no
   * getter for a client's connector, so this reads two private fields.
   *
   * @throws IllegalArgumentException if the client was not built from a connector, or there are
   *     targets and that is not one of Spring's own
   */
  public static WebClient protect(WebClient client, HttpBulkhead bulkhead) {
    return connectorOf(client)
        .map(connector -> protect(client.mutate(), connector, bulkhead).build())
        .filter(copy -> connectorOf(copy).orElse(null) instanceof AdmittingConnector)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "This WebClient's connector is out of reach, as it is when a client has an"
                        + " exchange function of its own. Protect its builder and connector."));
  }

  /**
   * Makes {@code builder}'s clients send over {@code connector}, with their calls going where
   * {@code bulkhead} says. Do not give it another connector or an exchange function afterwards.
   *
   * @return {@code builder}
   * @throws IllegalArgumentException if there are targets, and the connector is not one of Spring's
   *     own
   */
  public static WebClient.Builder protect(
      WebClient.Builder builder, ClientHttpConnector connector, HttpBulkhead bulkhead) {
    SpringHeaders.requireSupportedSpring();
    return builder
        .clientConnector(new AdmittingConnector(connector, bulkhead))
        .defaultRequest(
            request -> request.attribute(AdmittingConnector.BUILT_BY, bulkhead.currentCaller()))
        .filter(AdmittingConnector::filter);
  }

  private static Optional<ClientHttpConnector> connectorOf(WebClient client) {
    return Fields.read(client, "exchangeFunction")
        .flatMap(function -> Fields.read(function, "connector"))
        .filter(ClientHttpConnector.class::isInstance)
        .map(ClientHttpConnector.class::cast);
  }
}
