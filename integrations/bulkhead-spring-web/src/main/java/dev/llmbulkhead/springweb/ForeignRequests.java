package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.Destination;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.client.support.HttpRequestWrapper;
import org.springframework.util.ReflectionUtils;

/**
 * Makes a blocking client's requests to other targets. They follow no redirect, and pass no further
 * interceptor, which could read the target's credentials or add the client's.
 */
final class ForeignRequests {
  private static final String SPRING = "org.springframework.http.client.";

  private ForeignRequests() {}

  /**
   * Returns a request that has not been sent.
   *
   * @throws IllegalArgumentException if the factory's requests are of an unknown kind
   */
  static ClientHttpRequest create(
      ClientHttpRequestFactory factory, Destination to, HttpMethod method) throws IOException {
    return confined(factory.createRequest(to.uri(), method), factory, to);
  }

  /** Fails for a factory of an unknown kind. Making a request opens no connection. */
  static void check(ClientHttpRequestFactory factory) {
    try {
      var unused = create(factory, Confinement.ANYWHERE, HttpMethod.POST);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the factory at the end of an intercepted request's chain. */
  static Optional<ClientHttpRequestFactory> findFactory(HttpRequest intercepted) {
    return intercepted instanceof HttpRequestWrapper wrapper
        ? findFactory(wrapper.getRequest())
        : Fields.read(intercepted, "requestFactory")
            .filter(ClientHttpRequestFactory.class::isInstance)
            .map(ClientHttpRequestFactory.class::cast);
  }

  static ClientHttpRequestFactory factoryOf(HttpRequest intercepted) {
    return findFactory(intercepted).orElseThrow(() -> Confinement.unknown(intercepted));
  }

  private static ClientHttpRequest confined(
      ClientHttpRequest request, ClientHttpRequestFactory factory, Destination to)
      throws IOException {
    if (request instanceof DeferredRequest protectedTwice) {
      return create(protectedTwice.factory, to, request.getMethod());
    }
    switch (request.getClass().getName()) {
      case SPRING + "InterceptingClientHttpRequest" -> {
        return create(factoryOf(request), to, request.getMethod());
      }
      case SPRING + "BufferingClientHttpRequestWrapper" -> {
        return confined((ClientHttpRequest) Fields.required(request, "request"), factory, to);
      }
      case SPRING + "JdkClientHttpRequest" ->
          Fields.replace(request, "httpClient", Confinement::ofJdk);
      case SPRING + "ReactorClientHttpRequest" ->
          Fields.replace(request, "httpClient", client -> Confinement.ofReactor(client, to));
      case SPRING + "JettyClientHttpRequest" ->
          Confinement.applyToJetty(
              ReadTimeouts.innermost(factory), Fields.required(request, "request"), to);
      case SPRING + "SimpleClientHttpRequest" -> {
        var prepared = (HttpURLConnection) Fields.required(request, "connection");
        HttpURLConnection plain =
            ReadTimeouts.innermost(factory) instanceof SimpleClientHttpRequestFactory maker
                ? withoutHeaders(prepared, maker)
                : prepared;
        plain.setInstanceFollowRedirects(false);
        Fields.replace(request, "connection", own -> plain);
      }
      case SPRING + "HttpComponentsClientHttpRequest" -> confineApache(request, to);
      default -> {
        // The requests of MockRestServiceServer go nowhere.
        if (!request.getClass().getName().startsWith("org.springframework.test.")) {
          throw Confinement.unknown(request);
        }
      }
    }
    return request;
  }

  /**
   * A subclass may add a key in {@code prepareConnection}, and a connection cannot lose a header.
   * So the factory opens another, which gets the first one's settings alone.
   */
  private static HttpURLConnection withoutHeaders(
      HttpURLConnection prepared, SimpleClientHttpRequestFactory maker) throws IOException {
    Method open =
        Objects.requireNonNull(
            ReflectionUtils.findMethod(
                SimpleClientHttpRequestFactory.class, "openConnection", URL.class, Proxy.class));
    ReflectionUtils.makeAccessible(open);
    Object proxy = Fields.read(maker, "proxy").orElse(null);
    var plain =
        (HttpURLConnection)
            Objects.requireNonNull(
                ReflectionUtils.invokeMethod(open, maker, prepared.getURL(), proxy));
    plain.setRequestMethod(prepared.getRequestMethod());
    plain.setDoOutput(prepared.getDoOutput());
    plain.setConnectTimeout(prepared.getConnectTimeout());
    plain.setReadTimeout(prepared.getReadTimeout());
    if (prepared instanceof HttpsURLConnection from && plain instanceof HttpsURLConnection to) {
      to.setSSLSocketFactory(from.getSSLSocketFactory());
      to.setHostnameVerifier(from.getHostnameVerifier());
    }
    return plain;
  }

  /** A request's own settings go before its context's, which other requests may share. */
  private static void confineApache(ClientHttpRequest request, Destination to) {
    Object apache = Fields.required(request, "httpRequest");
    Object config =
        Confinement.find(apache, "getConfig")
            .orElseGet(
                () ->
                    Confinement.apacheConfig(
                        Fields.required(request, "httpClient"),
                        Fields.required(request, "httpContext")));
    Confinement.run(apache, "setConfig", Confinement.ofApache(config));
    Fields.replace(request, "httpClient", client -> ForeignHeaders.ofApache(client, to));
  }
}
