package dev.llmbulkhead.spring.ai;

import com.openai.core.http.AsyncStreamResponse;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.FluxSink;

/**
 * Closes a stream of openai-java when the subscriber that it feeds cancels. Spring AI 2.0.0 forgets
 * to, so a disposed stream would still be sent. All that it shows the SDK of its subscriber is a
 * handler that holds the sink.
 */
record SinkCancels(Object target) implements InvocationHandler {

  /** Returns a view of a client, or of a service or a stream that is reached from it. */
  static Object around(Class<?> type, Object target) {
    if (Proxy.isProxyClass(target.getClass())
        && Proxy.getInvocationHandler(target) instanceof SinkCancels) {
      return target;
    }
    return Proxy.newProxyInstance(
        type.getClassLoader(), new Class<?>[] {type}, new SinkCancels(target));
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A view is equal to itself alone.
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given) {
    @Nullable Object[] arguments = given == null ? new Object[0] : given;
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    }
    Object result = ReflectionUtils.invokeMethod(method, target, arguments);
    if (target instanceof AsyncStreamResponse<?> stream && method.getName().equals("subscribe")) {
      closeOnCancel(stream, Objects.requireNonNull(arguments[0]));
    }
    Class<?> type = method.getReturnType();
    boolean leadsToStreams =
        type == AsyncStreamResponse.class
            || type.getName().startsWith("com.openai.services.async.");
    return result != null && leadsToStreams ? around(type, result) : result;
  }

  private static void closeOnCancel(AsyncStreamResponse<?> stream, Object handler) {
    ReflectionUtils.doWithLocalFields(
        handler.getClass(),
        field -> {
          if (field.trySetAccessible() && field.get(handler) instanceof FluxSink<?> sink) {
            sink.onCancel(stream::close);
          }
        });
  }
}
