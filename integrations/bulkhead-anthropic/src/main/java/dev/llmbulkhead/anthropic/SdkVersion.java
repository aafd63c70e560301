package dev.llmbulkhead.anthropic;

import com.anthropic.core.ClientOptions;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.Timeout;
import com.anthropic.core.http.HttpRequest;
import com.anthropic.core.http.HttpRequestBody;
import dev.llmbulkhead.http.sdk.SdkRelease;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What differs between the SDK's releases. Version 3 changed nullable getters to optional ones. */
final class SdkVersion {
  static final SdkRelease RELEASE = new SdkRelease("anthropic-java", "2.11.0", ClientOptions.class);

  private static final Optional<Method> OLD_TIMEOUT = method(RequestOptions.class, "getTimeout");
  private static final Optional<Method> OLD_BODY =
      method(HttpRequest.class, "body").filter(it -> it.getReturnType() != Optional.class);
  private static final Optional<Method> CANCELLATION =
      method(HttpRequest.class, "getCancellation$anthropic_java_core");

  static final boolean BEFORE_3 = OLD_BODY.isPresent();
  static final boolean HAS_INTERCEPTORS =
      method(ClientOptions.Builder.class, "addInterceptor").isPresent();

  private SdkVersion() {}

  static Optional<HttpRequestBody> bodyOf(HttpRequest request) {
    return BEFORE_3 ? get(OLD_BODY.orElseThrow(), request, HttpRequestBody.class) : request.body();
  }

  static Optional<Timeout> timeoutOf(RequestOptions options) {
    return OLD_TIMEOUT.isPresent()
        ? get(OLD_TIMEOUT.get(), options, Timeout.class)
        : options.timeout();
  }

  /** Returns the signal at which the SDK cuts a request off, if this release has one. */
  static Optional<CompletableFuture<?>> cancellationOf(HttpRequest request) {
    return CANCELLATION
        .flatMap(getter -> get(getter, request, Object.class))
        .map(signal -> (CompletableFuture<?>) signal);
  }

  private static <T> Optional<T> get(Method getter, Object from, Class<T> type) {
    try {
      return Optional.ofNullable(type.cast(getter.invoke(from)));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The getter is public, and throws nothing", e);
    }
  }

  private static Optional<Method> method(Class<?> owner, String name) {
    return Arrays.stream(owner.getMethods()).filter(it -> it.getName().equals(name)).findFirst();
  }
}
