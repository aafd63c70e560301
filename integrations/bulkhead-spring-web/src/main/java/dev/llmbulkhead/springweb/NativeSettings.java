package dev.llmbulkhead.springweb;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.springframework.http.client.reactive.ClientHttpRequest;
import org.springframework.util.ClassUtils;

/** What a {@code WebClient}'s caller gave to {@code httpRequest}, for the library's own request. */
record NativeSettings(Consumer<ClientHttpRequest> apply) {
  static final String ATTRIBUTE = "llm-bulkhead.httpRequest";

  private static final String REACTORS_REQUEST = "reactor.netty.http.client.HttpClientRequest";

  /**
   * Returns Reactor Netty's response timeout, if setting that is all that these do. They are tried
   * on a stand-in that allows nothing else.
   */
  Optional<Duration> onlyTimeout() {
    var timeout = new AtomicReference<Duration>();
    try {
      Class<?> type = ClassUtils.forName(REACTORS_REQUEST, NativeSettings.class.getClassLoader());
      Object reactors = standIn(type, "responseTimeout", given -> timeout.set((Duration) given[0]));
      apply.accept(
          (ClientHttpRequest)
              Proxy.newProxyInstance(
                  ClientHttpRequest.class.getClassLoader(),
                  new Class<?>[] {ClientHttpRequest.class},
                  (proxy, method, given) -> {
                    allowOnly("getNativeRequest", method);
                    return reactors;
                  }));
      return Optional.ofNullable(timeout.get());
    } catch (ClassNotFoundException | RuntimeException somethingElse) {
      return Optional.empty();
    }
  }

  private static Object standIn(Class<?> type, String setter, Consumer<Object[]> arguments) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, given) -> {
          allowOnly(setter, method);
          arguments.accept(given);
          return proxy;
        });
  }

  private static void allowOnly(String name, Method called) {
    if (!called.getName().equals(name)) {
      throw new UnsupportedOperationException(called.getName());
    }
  }

  /** Returns what Reactor Netty fails with at that timeout. */
  static Exception timedOut() {
    Class<?> type =
        ClassUtils.resolveClassName(
            "io.netty.handler.timeout.ReadTimeoutException", NativeSettings.class.getClassLoader());
    return (Exception) Fields.constant(type, "INSTANCE");
  }
}
