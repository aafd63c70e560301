package dev.llmbulkhead.http.sdk;

import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Makes the transport for a client's requests to other targets: a copy of its own, on the same
 * connections, that follows no redirect. OkHttp would take an API key along to another host.
 *
 * @param <T> the SDK's type of transport
 */
public final class ForeignTransports<T> {
  private static final String OKHTTP = "okhttp3.OkHttpClient";

  private final Class<T> type;
  private final UnaryOperator<Object> withoutCredentials;
  private volatile @Nullable Made<T> latest;

  private record Made<T>(T own, T foreign) {}

  /**
   * Makes the source of one client's copies.
   *
   * @param withoutCredentials replaces each other part of a transport, if it adds the client's
   *     credentials
   */
  public ForeignTransports(Class<T> type, UnaryOperator<Object> withoutCredentials) {
    this.type = type;
    this.withoutCredentials = withoutCredentials;
  }

  /**
   * Returns the copy of a transport. It must not be closed.
   *
   * @throws IllegalArgumentException if the transport is of an unknown kind, or out of reach
   */
  @SuppressWarnings("ReferenceEquality") // Transports have no other equality.
  public T of(T own) {
    try {
      T bare = unwrapped(own);
      Made<T> made = latest;
      if (made == null || made.own != bare) {
        made = new Made<>(bare, copyOf(bare));
        latest = made;
      }
      return made.foreign;
    } catch (ReflectiveOperationException | InaccessibleObjectException e) {
      throw new IllegalArgumentException(
          "This client cannot have targets, since its transport is not known to keep each"
              + " credential to its host. It must be one on OkHttp, whose package is open to"
              + " dev.llmbulkhead.http.",
          e);
    }
  }

  /** The SDKs wrap a transport in order to close it when it is collected. */
  private T unwrapped(T transport) throws IllegalAccessException {
    if (transport.getClass().getName().contains(".PhantomReachableClosingHttpClient")) {
      for (Field field : Copies.fieldsOf(transport)) {
        if (type.isInstance(field.get(transport))) {
          return unwrapped(type.cast(field.get(transport)));
        }
      }
    }
    return transport;
  }

  private T copyOf(T transport) throws ReflectiveOperationException {
    T copy = type.cast(Copies.of(transport, transport.getClass()));
    boolean onOkHttp = false;
    for (Field field : Copies.fieldsOf(copy)) {
      Object part = field.get(copy);
      if (field.getType().getName().equals(OKHTTP)) {
        field.set(copy, withoutRedirects(part));
        onOkHttp = true;
      } else if (part != null) {
        field.set(copy, withoutCredentials.apply(part));
      }
    }
    if (!onOkHttp) {
      throw new NoSuchFieldException(transport.getClass().getName() + " has no " + OKHTTP);
    }
    return copy;
  }

  private static Object withoutRedirects(Object okHttp) throws ReflectiveOperationException {
    Object builder = okHttp.getClass().getMethod("newBuilder").invoke(okHttp);
    builder.getClass().getMethod("followRedirects", boolean.class).invoke(builder, false);
    return builder.getClass().getMethod("build").invoke(builder);
  }
}
