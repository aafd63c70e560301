package dev.llmbulkhead.springweb;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.client.AbstractClientHttpRequestFactoryWrapper;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;

/** What can be known of the timeout of a request factory or a connector. */
final class ReadTimeouts {
  private ReadTimeouts() {}

  /** Returns what {@code setReadTimeout} has set, which all of Spring's keep under one name. */
  static Optional<Duration> of(@Nullable Object sender) {
    return Optional.ofNullable(sender)
        .flatMap(it -> Fields.read(it, "readTimeout"))
        .map(
            value -> value instanceof Number millis ? Duration.ofMillis(millis.longValue()) : value)
        .filter(Duration.class::isInstance)
        .map(Duration.class::cast)
        .filter(Duration::isPositive);
  }

  /** Says whether the factory may have a timeout that {@link #of} does not show. */
  static boolean mayBeHidden(ClientHttpRequestFactory factory) {
    return !(factory instanceof JdkClientHttpRequestFactory) && of(factory).isEmpty();
  }

  /** Returns the factory beneath those that only buffer or intercept. */
  static ClientHttpRequestFactory innermost(ClientHttpRequestFactory factory) {
    return factory instanceof AbstractClientHttpRequestFactoryWrapper wrapper
        ? innermost(wrapper.getDelegate())
        : factory;
  }

  static IOException failure(boolean ofJdk) {
    return ofJdk
        ? new HttpTimeoutException("request timed out")
        : new SocketTimeoutException("Read timed out");
  }
}
