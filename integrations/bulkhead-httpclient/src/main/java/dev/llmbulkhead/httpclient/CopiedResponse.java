package dev.llmbulkhead.httpclient;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** A reply with another body, such as one caller's own copy of what identical requests share. */
record CopiedResponse<T>(HttpResponse<?> shared, HttpRequest request, T body)
    implements HttpResponse<T>, HttpResponse.ResponseInfo {
  @Override
  public int statusCode() {
    return shared.statusCode();
  }

  @Override
  @SuppressWarnings("unchecked") // The replies that led to this one have no body.
  public Optional<HttpResponse<T>> previousResponse() {
    return shared.previousResponse().map(previous -> (HttpResponse<T>) previous);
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
