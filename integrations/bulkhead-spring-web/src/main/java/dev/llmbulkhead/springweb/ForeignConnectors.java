package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.sdk.Copies;
import java.net.URI;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.reactive.ClientHttpConnector;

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
  static ClientHttpConnector of(ClientHttpConnector own) {
    if (own instanceof AdmittingConnector protectedTwice) {
      return of(protectedTwice.connector);
    }
    for (Class<?> type = own.getClass(); type != null; type = type.getSuperclass()) {
      switch (type.getName()) {
        case SPRING + "JdkClientHttpConnector" -> {
          return Fields.replace(copyOf(own), "httpClient", Confinement::ofJdk);
        }
        case SPRING + "ReactorClientHttpConnector" -> {
          return ofReactor(copyOf(own));
        }
        case SPRING + "HttpComponentsClientHttpConnector" -> {
          return ofApache(copyOf(own));
        }
        case SPRING + "JettyClientHttpConnector" -> {
          return ofJetty(own);
        }
        default -> {}
      }
    }
    throw Confinement.unknown(own);
  }

  /** One that has not been started has no client yet, and makes it with its mapper. */
  @SuppressWarnings("unchecked")
  private static ClientHttpConnector ofReactor(ClientHttpConnector copy) {
    return Fields.read(copy, "httpClient").isPresent()
        ? Fields.replace(copy, "httpClient", Confinement::ofReactor)
        : Fields.replace(
            copy,
            "mapper",
            mapper -> ((Function<Object, Object>) mapper).andThen(Confinement::ofReactor));
  }

  @SuppressWarnings("unchecked")
  private static ClientHttpConnector ofApache(ClientHttpConnector copy) {
    Object client = Fields.required(copy, "client");
    Function<Object, Object> confine =
        context -> {
          Object config = Confinement.ofApache(Confinement.apacheConfig(client, context));
          var unused = Confinement.find(context, "setRequestConfig", config);
          return context;
        };
    return Fields.replace(
        copy,
        "contextProvider",
        provider -> ((BiFunction<HttpMethod, URI, Object>) provider).andThen(confine));
  }

  private static ClientHttpConnector ofJetty(ClientHttpConnector own) {
    return (method, uri, writer) ->
        own.connect(
            method,
            uri,
            request -> {
              Confinement.applyToJetty(request.getNativeRequest());
              return writer.apply(request);
            });
  }

  private static ClientHttpConnector copyOf(ClientHttpConnector own) {
    try {
      return Copies.of(own, own.getClass());
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(Confinement.unknown(own).getMessage(), e);
    }
  }
}
