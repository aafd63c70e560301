package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.Destination;
import java.net.URI;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.reactive.ClientHttpConnector;
import reactor.core.publisher.Mono;

/** Makes the connector for a {@code WebClient}'s requests to other targets. */
final class ForeignConnectors {
  private static final String SPRING = "org.springframework.http.client.reactive.";

  private ForeignConnectors() {}

  /**
   * Returns a connector like {@code own} that follows no redirect. It serves one request, since a
   * connector's client changes when the application restarts.
   *
   * @throws IllegalArgumentException if the connector is of an unknown kind
   */
  static ClientHttpConnector of(ClientHttpConnector own, Destination to) {
    if (own instanceof AdmittingConnector protectedTwice) {
      return of(protectedTwice.connector, to);
    }
    for (Class<?> type = own.getClass(); type != null; type = type.getSuperclass()) {
      switch (type.getName()) {
        case SPRING + "JdkClientHttpConnector" -> {
          return Fields.replace(Confinement.copyOf(own), "httpClient", Confinement::ofJdk);
        }
        case SPRING + "ReactorClientHttpConnector" -> {
          return ofReactor(Confinement.copyOf(own), to);
        }
        case SPRING + "HttpComponentsClientHttpConnector" -> {
          return ofApache(Confinement.copyOf(own), to);
        }
        case SPRING + "JettyClientHttpConnector" -> {
          return ofJetty(own, to);
        }
        default -> {}
      }
    }
    throw Confinement.unknown(own);
  }

  /** One that has not been started has no client yet, and makes it with its mapper. */
  @SuppressWarnings("unchecked")
  private static ClientHttpConnector ofReactor(ClientHttpConnector copy, Destination to) {
    UnaryOperator<Object> confine = client -> Confinement.ofReactor(client, to);
    ClientHttpConnector confined =
        Fields.read(copy, "httpClient").isPresent()
            ? Fields.replace(copy, "httpClient", confine)
            : Fields.replace(
                copy, "mapper", mapper -> ((Function<Object, Object>) mapper).andThen(confine));
    // The request's native settings come after the client's.
    return (method, uri, writer) ->
        confined.connect(
            method,
            uri,
            request -> {
              request.beforeCommit(
                  () ->
                      Mono.fromRunnable(
                          () -> ForeignHeaders.ofReactor(request.getNativeRequest(), to)));
              return writer.apply(request);
            });
  }

  @SuppressWarnings("unchecked")
  private static ClientHttpConnector ofApache(ClientHttpConnector copy, Destination to) {
    Object client = Fields.required(copy, "client");
    Function<Object, Object> confine =
        context -> {
          Object config = Confinement.ofApache(Confinement.apacheConfig(client, context));
          Confinement.run(context, "setRequestConfig", config);
          return context;
        };
    return Fields.replace(
        Fields.replace(copy, "client", own -> ForeignHeaders.ofApache(own, to)),
        "contextProvider",
        provider -> ((BiFunction<HttpMethod, URI, Object>) provider).andThen(confine));
  }

  private static ClientHttpConnector ofJetty(ClientHttpConnector own, Destination to) {
    return (method, uri, writer) ->
        own.connect(
            method,
            uri,
            request -> {
              Confinement.applyToJetty(own, request.getNativeRequest(), to);
              return writer.apply(request);
            });
  }
}
