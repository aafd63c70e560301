package dev.llmbulkhead.httpclient;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** One caller's own copy of a reply that identical requests share. */
record CopiedResponse<T>(HttpResponse<?> shared, HttpRequest request, T body)
    implements HttpResponse<T>, HttpResponse.ResponseInfo {
  @Override
  public int statusCode() {
    return shared.statusCode();
  }

  @Override
  public Optional<HttpResponse<T>> previousResponse() {
    return Optional.empty();
  }

  @Override
  public HttpHeaders headers() {
    return shared.headers();
  }

  @Override
  public Optional<SSLSession> sslSession() {
    return shared.sslSession();
  }

  @Override
  public URI uri() {
    return shared.uri();
  }

  @Override
  public HttpClient.Version version() {
    return shared.version();
  }

  @Override
  public String toString() {
    return shared.toString();
  }
}
