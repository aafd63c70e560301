package dev.llmbulkhead.spring.ai;

import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Changes a model in place. Spring AI makes its SDK clients out of reach, and takes none from the
 * context. Building the model a second time would lose every setting that we did not know to copy,
 * and would miss the models that an application builds itself.
 */
final class ModelFields {
  private ModelFields() {}

  /** Replaces the model's client of this type, unless it is protected already. */
  static <C> void protectClient(Object model, Class<C> type, UnaryOperator<C> protect) {
    Field field = accessible(model, ReflectionUtils.findField(model.getClass(), null, type), type);
    C client = type.cast(Objects.requireNonNull(ReflectionUtils.getField(field, model)));
    if (!isProtected(client)) {
      ReflectionUtils.setField(field, model, protect.apply(client));
    }
  }

  static void turnOn(Object model, String flag) {
    Field field = ReflectionUtils.findField(model.getClass(), flag, boolean.class);
    ReflectionUtils.setField(accessible(model, field, flag), model, true);
  }

  private static boolean isProtected(Object client) {
    return Proxy.isProxyClass(client.getClass())
        && Proxy.getInvocationHandler(client).getClass().getName().startsWith("dev.llmbulkhead.");
  }

  private static Field accessible(Object model, @Nullable Field field, Object sought) {
    if (field == null) {
      throw new IllegalStateException(
          "bulkhead-spring-boot-starter does not support this version of Spring AI: %s has no %s"
              .formatted(model.getClass().getName(), sought));
    }
    ReflectionUtils.makeAccessible(field);
    return field;
  }
}
