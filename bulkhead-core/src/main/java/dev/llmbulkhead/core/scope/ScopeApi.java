package dev.llmbulkhead.core.scope;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The methods of {@code StructuredTaskScope} that we call. It is a preview API, so a class compiled
 * against it would load only on one version of Java, only with a flag, and would upset class
 * scanners elsewhere. Reflection has none of these faults.
 */
record ScopeApi(Method open, Method fork, Method join, Method close) {
  /** Empty before Java 25, whose scopes were of another shape. */
  static final Optional<ScopeApi> OF_THIS_JVM = find();

  private static Optional<ScopeApi> find() {
    try {
      Class<?> scope = Class.forName("java.util.concurrent.StructuredTaskScope");
      return Optional.of(
          new ScopeApi(
              scope.getMethod("open"),
              scope.getMethod("fork", Runnable.class),
              scope.getMethod("join"),
              scope.getMethod("close")));
    } catch (ReflectiveOperationException | LinkageError notOffered) {
      return Optional.empty();
    }
  }

  /** Calls a method that does not wait, or cannot be interrupted. */
  static Object call(Method method, @Nullable Object scope, Object... arguments) {
    try {
      return await(method, scope, arguments);
    } catch (InterruptedException e) {
      throw new AssertionError(method + " declares no InterruptedException", e);
    }
  }

  /** Calls a method, and throws what it throws. */
  static Object await(Method method, @Nullable Object scope, Object... arguments)
      throws InterruptedException {
    try {
      return method.invoke(scope, arguments);
    } catch (InvocationTargetException e) {
      Throwable thrown = e.getCause();
      if (thrown instanceof InterruptedException interrupt) {
        throw interrupt;
      }
      if (thrown instanceof Error failure) {
        throw failure;
      }
      throw thrown instanceof RuntimeException failure ? failure : new IllegalStateException(e);
    } catch (IllegalAccessException e) {
      throw new LinkageError("cannot call " + method, e);
    }
  }
}
