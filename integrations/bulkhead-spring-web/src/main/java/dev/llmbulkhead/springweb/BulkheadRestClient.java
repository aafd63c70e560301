package dev.llmbulkhead.springweb;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.web.client.RestClient;

/**
 * Sends the LLM calls of a {@link RestClient} through a bulkhead, and leaves its other requests
 * alone.
 *
 * {@snippet :
 * RestClient client = BulkheadRestClient.protect(RestClient.create(baseUrl), bulkhead);
 * }
 *
 * <p>A refusal is a {@link dev.llmbulkhead.BulkheadRejectedException}.
 *
 * <p>A request to a target with another host or credentials of its own follows no redirect, and
 * passes no interceptor after the adapter's. That takes the requests of one of Spring's own
 * factories: with any other, set-up fails where the adapter is given the factory, and otherwise the
 * attempt fails unsent. Headers that the HTTP library is itself set up to add stay behind too.
 */
public final class BulkheadRestClient {
  private BulkheadRestClient() {}

  /** Returns a copy of {@code client} whose calls go through {@code bulkhead}. */
  public static RestClient protect(RestClient client, LlmBulkhead bulkhead) {
    return protect(client, HttpBulkhead.of(bulkhead));
  }

  /**
   * Returns a copy of {@code client} whose calls go where {@code bulkhead} says.
   *
   * <p>Spring buffers an intercepted request's body, so {@code protect} wraps the client's factory,
   * which it reads from a private field. A copy made with {@code mutate()} has the interceptor.
   */
  public static RestClient protect(RestClient client, HttpBulkhead bulkhead) {
    RequestAdmitter admitter = admitter(bulkhead);
    RestClient intercepted = client.mutate().requestInterceptor(interceptor(admitter)).build();
    if (Fields.read(client, "clientRequestFactory").orElse(null)
        instanceof ClientHttpRequestFactory factory) {
      RestClient direct = client.mutate().requestFactory(requestFactory(factory, admitter)).build();
      return new UnbufferedClient(direct, intercepted).proxy();
    }
    return intercepted;
  }

  /**
   * Returns the interceptor alone, for a {@code RestClient.Builder} or a {@code RestTemplate}. Add
   * it after any that retries or sets credentials.
   */
  public static ClientHttpRequestInterceptor interceptor(HttpBulkhead bulkhead) {
    return interceptor(admitter(bulkhead));
  }

  private static ClientHttpRequestInterceptor interceptor(RequestAdmitter admitter) {
    return (request, body, next) -> admitter.send(RestTransport.intercepted(request, body, next));
  }

  /**
   * Returns a request factory to use in place of the interceptor. Spring reads the body of an
   * intercepted request into memory, whereas this sends a large one from its file.
   */
  public static ClientHttpRequestFactory requestFactory(
      ClientHttpRequestFactory factory, HttpBulkhead bulkhead) {
    return requestFactory(factory, admitter(bulkhead));
  }

  private static ClientHttpRequestFactory requestFactory(
      ClientHttpRequestFactory factory, RequestAdmitter admitter) {
    if (admitter.hasTargets()) {
      ForeignRequests.check(factory);
    }
    return (uri, method) -> new DeferredRequest(method, uri, factory, admitter);
  }

  private static RequestAdmitter admitter(HttpBulkhead bulkhead) {
    SpringHeaders.requireSupportedSpring();
    return new RequestAdmitter(bulkhead);
  }
}
