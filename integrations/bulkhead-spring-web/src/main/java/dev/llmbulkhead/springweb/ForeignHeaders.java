package dev.llmbulkhead.springweb;

import static dev.llmbulkhead.springweb.Confinement.call;
import static dev.llmbulkhead.springweb.Confinement.run;

import dev.llmbulkhead.http.adapter.Destination;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.util.ClassUtils;

/**
 * Has the last word on the headers of a request to another target. The libraries beneath Spring can
 * be set up to add some to every request, and those may be the client's credentials.
 */
final class ForeignHeaders {
  private static final Pattern OF_THE_CONNECTION =
      Pattern.compile(
          "(?i)host|connection|keep-alive|te|expect|upgrade|http2-settings|priority"
              + "|proxy-(authorization|connection)|x-http2-.*");

  private static final String DESTINATION = "llm-bulkhead.destination";
  private static final Set<Object> GUARDED_JETTY_CLIENTS =
      Collections.newSetFromMap(new WeakHashMap<>());

  private ForeignHeaders() {}

  /** Removes those of {@code names} that the target may not get, and puts its own back. */
  private static void confine(
      Destination to,
      Collection<?> names,
      Consumer<String> remove,
      BiConsumer<String, String> replace) {
    Map<String, List<String>> present = new HashMap<>();
    names.forEach(name -> present.put(name.toString(), List.of()));
    Map<String, List<String>> allowed = to.headers(present);
    for (String name : present.keySet()) {
      if (!allowed.containsKey(name) && !OF_THE_CONNECTION.matcher(name).matches()) {
        remove.accept(name);
      }
    }
    to.ownHeaders().forEach(replace);
  }

  /** Confines a request of Reactor Netty's. */
  static void ofReactor(Object request, Destination to) {
    Object headers = call(request, "requestHeaders");
    confine(
        to,
        (Collection<?>) call(headers, "names"),
        name -> run(headers, "remove", name),
        (name, value) -> run(headers, "set", name, value));
  }

  /**
   * Returns a copy of Apache's client, blocking or not, on the same connections. Its default
   * headers and interceptors are one processor, which a handler in its chain runs before sending.
   */
  static Object ofApache(Object client, Destination to) {
    // These have no way to add a header.
    if (client.getClass().getName().matches("org\\.apache\\.hc\\..*\\.Minimal\\w+")) {
      return client;
    }
    return Fields.replace(Confinement.copyOf(client), "execChain", chain -> chainOf(chain, to));
  }

  private static Object chainOf(Object link, Destination to) {
    Object copy = Confinement.copyOf(link);
    Object handler = Fields.required(link, "handler");
    return handler.getClass().getName().startsWith("org.apache.hc.")
            && Fields.read(handler, "httpProcessor").isPresent()
        ? Fields.replace(copy, "handler", own -> handlerOf(own, to))
        : Fields.replace(copy, "next", next -> chainOf(next, to));
  }

  private static Object handlerOf(Object handler, Destination to) {
    return Fields.replace(
        Confinement.copyOf(handler),
        "httpProcessor",
        processor ->
            proxy(
                ClassUtils.getAllInterfaces(processor),
                (proxy, method, arguments) -> {
                  try {
                    Object result = method.invoke(processor, arguments);
                    if (method.getDeclaringClass().getName().endsWith("RequestInterceptor")) {
                      confineApache(arguments[0], to);
                    }
                    return result;
                  } catch (InvocationTargetException e) {
                    throw Objects.requireNonNullElse(e.getCause(), e);
                  }
                }));
  }

  private static void confineApache(Object request, Destination to) {
    confine(
        to,
        Stream.of((Object[]) call(request, "getHeaders")).map(it -> call(it, "getName")).toList(),
        name -> run(request, "removeHeaders", name),
        (name, value) -> {
          run(request, "removeHeaders", name);
          run(request, "addHeader", name, value);
        });
  }

  /**
   * Confines one request of Jetty's. The client's listeners run after a request's own, so the guard
   * must be the client's last. It leaves other requests alone.
   */
  static void ofJetty(Object client, Object request, Destination to) {
    synchronized (GUARDED_JETTY_CLIENTS) {
      if (!GUARDED_JETTY_CLIENTS.contains(client)) {
        Class<?> type =
            ClassUtils.resolveClassName(
                "org.eclipse.jetty.client.Request$HeadersListener",
                client.getClass().getClassLoader());
        run(call(client, "getRequestListeners"), "addHeadersListener", jettyGuard(type));
        GUARDED_JETTY_CLIENTS.add(client);
      }
    }
    run(request, "attribute", DESTINATION, to);
  }

  private static Object jettyGuard(Class<?> type) {
    var identity = new Object();
    return proxy(
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          if (method.getDeclaringClass() == Object.class) {
            return method.invoke(identity, arguments);
          }
          Object request = arguments[0];
          if (((Map<?, ?>) call(request, "getAttributes")).get(DESTINATION)
              instanceof Destination to) {
            confineJetty(request, to);
          }
          return null;
        });
  }

  private static void confineJetty(Object request, Destination to) {
    Consumer<Object> change =
        fields ->
            confine(
                to,
                (Collection<?>) call(fields, "getFieldNamesCollection"),
                name -> run(fields, "remove", name),
                (name, value) -> run(fields, "put", name, value));
    try {
      run(request, "headers", change);
    } catch (RuntimeException e) {
      // Jetty would only log this, and send on.
      run(request, "abort", e);
    }
  }

  private static Object proxy(Class<?>[] types, InvocationHandler handler) {
    return Proxy.newProxyInstance(types[0].getClassLoader(), types, handler);
  }
}
