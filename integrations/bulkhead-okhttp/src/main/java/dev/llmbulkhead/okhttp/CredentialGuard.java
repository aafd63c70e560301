package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.adapter.Destination;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.List;
import java.util.Map;
import okhttp3.Authenticator;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

/**
 * Has the last word on a retargeted request. It adds the target's credentials beneath all else, so
 * no log and no redirect gets them, and it removes whatever cookies and interceptors have added.
 */
final class CredentialGuard implements Interceptor {
  private static final List<String> CONNECTIONS_HEADERS = List.of("Host", "Connection");

  private CredentialGuard() {}

  static void addTo(OkHttpClient.Builder client) {
    if (client.networkInterceptors().stream().noneMatch(CredentialGuard.class::isInstance)) {
      Authenticator own = client.build().authenticator();
      client
          .addNetworkInterceptor(new CredentialGuard())
          .authenticator(
              (route, reply) -> {
                Destination destination = reply.request().tag(Destination.class);
                return destination != null && destination.foreign()
                    ? null
                    : own.authenticate(route, reply);
              });
    }
  }

  @Override
  public Response intercept(Chain chain) throws IOException {
    Request request = chain.request();
    Destination destination = request.tag(Destination.class);
    if (destination == null) {
      return chain.proceed(request);
    }
    if (!Destination.sameOrigin(destination.uri(), request.url().uri())) {
      throw new ProtocolException(
          "A request for "
              + destination.uri().getHost()
              + " was redirected to another host, and was not sent there");
    }
    Map<String, List<String>> sent = destination.headers(Heads.toMap(request.headers()));
    CONNECTIONS_HEADERS.forEach(name -> sent.put(name, request.headers(name)));
    return chain
        .proceed(request.newBuilder().headers(Heads.toHeaders(sent)).build())
        .newBuilder()
        .request(request)
        .build();
  }
}
