package dev.llmbulkhead.openai;

import com.openai.core.ClientOptions;
import com.openai.core.http.Headers;
import com.openai.core.http.HttpRequest;
import dev.llmbulkhead.http.ReservedHeaders;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the reserved headers from a client's authenticator, such as Bedrock's, which runs above the
 * adapter and would sign what is never sent. It is a proxy because older releases lack the type.
 */
record BlindAuthenticator(Object own) implements InvocationHandler {
  private static final String NAME = "httpRequestAuthenticator";
  private static final @Nullable Field FIELD = field();

  private static @Nullable Field field() {
    try {
      Field field = ClientOptions.class.getDeclaredField(NAME);
      return field.trySetAccessible() ? field : null;
    } catch (NoSuchFieldException olderRelease) {
      return null;
    }
  }

  /** Gives {@code options} such a view of the authenticator of {@code current}, if it has one. */
  static void install(ClientOptions current, ClientOptions.Builder options) {
    try {
      Object own = FIELD == null ? null : FIELD.get(current);
      if (FIELD != null && own != null) {
        Class<?> type = FIELD.getType();
        Object blind =
            Proxy.newProxyInstance(
                type.getClassLoader(), own.getClass().getInterfaces(), new BlindAuthenticator(own));
        ClientOptions.Builder.class.getMethod(NAME, type).invoke(options, blind);
      }
    } catch (ReflectiveOperationException e) {
      throw OpenAiSdk.RELEASE.unsupported(e);
    }
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] args)
      throws Throwable {
    // The SDK calls this when it collects a copy of a service, while the client lives on.
    if (method.getName().equals("close")) {
      return null;
    }
    if (args == null || !(args[0] instanceof HttpRequest request)) {
      return call(method, args);
    }
    Headers.Builder taken = Headers.builder();
    request.headers().names().stream()
        .filter(ReservedHeaders::isReserved)
        .forEach(name -> taken.put(name, request.headers().values(name)));
    Headers reserved = taken.build();
    if (reserved.isEmpty()) {
      return call(method, args);
    }
    args[0] = request.toBuilder().removeAllHeaders(reserved.names()).build();
    Object signed = call(method, args);
    if (signed instanceof CompletableFuture<?> signing) {
      CompletableFuture<HttpRequest> result = signing.thenApply(it -> with(reserved, it));
      var unused = result.whenComplete((done, failure) -> signing.cancel(true));
      return result;
    }
    return with(reserved, Objects.requireNonNull(signed));
  }

  private static HttpRequest with(Headers reserved, Object signed) {
    return ((HttpRequest) signed).toBuilder().putAllHeaders(reserved).build();
  }

  private @Nullable Object call(Method method, @Nullable Object @Nullable [] args)
      throws Throwable {
    try {
      return method.invoke(own, args);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }
}
