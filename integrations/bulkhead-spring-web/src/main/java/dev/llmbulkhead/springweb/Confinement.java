package dev.llmbulkhead.springweb;

import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.sdk.Copies;
import java.lang.reflect.Method;
import java.net.Authenticator;
import java.net.PasswordAuthentication;
import java.net.URI;
import java.net.http.HttpClient;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Keeps a request to its host, in each HTTP library that Spring sends with. All of them would take
 * an {@code api-key} along on a redirect. They are reached by reflection, since an application has
 * only one.
 */
final class Confinement {
  /** Stands for any target when a client is checked at set-up. Nothing is sent to it. */
  static final Destination ANYWHERE =
      new Destination(
          URI.create("http://localhost/"),
          true,
          Map.of(),
          Set.of(),
          Optional.empty(),
          Optional.empty());

  private static final Map<HttpClient, HttpClient> JDK_COPIES =
      Collections.synchronizedMap(new WeakHashMap<>());

  private Confinement() {}

  /** Returns the JDK's client, or a like one with no redirects and no login but a proxy's. */
  static HttpClient ofJdk(Object given) {
    var client = (HttpClient) given;
    return client.followRedirects() == HttpClient.Redirect.NEVER && client.authenticator().isEmpty()
        ? client
        : JDK_COPIES.computeIfAbsent(client, Confinement::jdkCopyOf);
  }

  private static HttpClient jdkCopyOf(HttpClient client) {
    HttpClient.Builder copy =
        HttpClient.newBuilder()
            .version(client.version())
            .sslContext(client.sslContext())
            .sslParameters(client.sslParameters());
    client.connectTimeout().ifPresent(copy::connectTimeout);
    client.executor().ifPresent(copy::executor);
    client.proxy().ifPresent(copy::proxy);
    client.authenticator().map(ProxyLogin::new).ifPresent(copy::authenticator);
    return copy.build();
  }

  /** Returns Reactor Netty's client, on the same connections, with no redirects or own headers. */
  static Object ofReactor(Object client, Destination to) {
    BiConsumer<Object, Object> confine =
        (request, connection) -> ForeignHeaders.ofReactor(request, to);
    return call(call(client, "followRedirect", false), "doOnRequest", confine);
  }

  /** Returns a copy of Apache's {@code RequestConfig} with no redirects. */
  static Object ofApache(Object config) {
    return call(call(call(config, "copy", config), "setRedirectsEnabled", false), "build");
  }

  /** Returns the {@code RequestConfig} that Apache's client would use in this context. */
  static Object apacheConfig(Object client, Object context) {
    Method getter = ClassUtils.getMethod(context.getClass(), "getRequestConfig");
    Object standard = Fields.constant(getter.getReturnType(), "DEFAULT");
    // Before version 5.4, a context with none of its own gives the library's default.
    return find(context, getter.getName())
        .filter(config -> !config.equals(standard))
        .or(() -> Fields.read(client, "defaultConfig"))
        .orElse(standard);
  }

  /** Changes one request of Jetty's, which this factory or connector made. */
  static void applyToJetty(Object sender, Object request, Destination to) {
    run(request, "followRedirects", false);
    ForeignHeaders.ofJetty(Fields.required(sender, "httpClient"), request, to);
  }

  /** Returns an object with the same in all its fields. */
  @SuppressWarnings("unchecked") // It is the class of a T.
  static <T> T copyOf(T own) {
    try {
      return Copies.of(own, (Class<T>) own.getClass());
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(unknown(own).getMessage(), e);
    }
  }

  static IllegalArgumentException unknown(Object transport) {
    return new IllegalArgumentException(
        "A client with targets cannot send through "
            + transport.getClass().getName()
            + ", which is not known to keep each credential to its host. Use one of Spring's own"
            + " request factories or connectors.");
  }

  static Object call(Object owner, String name, Object... arguments) {
    return find(owner, name, arguments).orElseThrow(() -> unknown(owner));
  }

  static void run(Object owner, String name, Object... arguments) {
    var unused = find(owner, name, arguments);
  }

  /** Calls a public method, and returns nothing if that returns nothing. */
  static Optional<Object> find(Object owner, String name, Object... arguments) {
    for (Method method : owner.getClass().getMethods()) {
      if (method.getName().equals(name) && takes(method, arguments)) {
        Method reachable = ClassUtils.getPubliclyAccessibleMethodIfPossible(method, null);
        return Optional.ofNullable(ReflectionUtils.invokeMethod(reachable, owner, arguments));
      }
    }
    throw unknown(owner);
  }

  private static boolean takes(Method method, Object[] arguments) {
    Class<?>[] types = method.getParameterTypes();
    return types.length == arguments.length
        && IntStream.range(0, types.length)
            .allMatch(i -> ClassUtils.isAssignableValue(types[i], arguments[i]));
  }

  private static final class ProxyLogin extends Authenticator {
    private final Authenticator own;

    ProxyLogin(Authenticator own) {
      this.own = own;
    }

    @Override
    protected @Nullable PasswordAuthentication getPasswordAuthentication() {
      return getRequestorType() == RequestorType.PROXY
          ? own.requestPasswordAuthenticationInstance(
              getRequestingHost(),
              getRequestingSite(),
              getRequestingPort(),
              getRequestingProtocol(),
              getRequestingPrompt(),
              getRequestingScheme(),
              getRequestingURL(),
              RequestorType.PROXY)
          : null;
    }
  }
}
