package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscriber;
import software.amazon.awssdk.awscore.eventstream.EventStreamResponseHandler;
import software.amazon.awssdk.core.async.SdkPublisher;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;

/**
 * Runs an object's methods as a caller, and passes that on to the futures that they return and the
 * handlers that they take, which the SDK calls on its own threads. It is a proxy because the client
 * gains methods from one version to the next.
 */
record CallersClient(Object target, Supplier<Caller> callers) implements InvocationHandler {
  static BedrockRuntimeAsyncClient wrap(BedrockRuntimeAsyncClient client, HttpBulkhead bulkhead) {
    return proxy(BedrockRuntimeAsyncClient.class, client, bulkhead::currentCaller);
  }

  static BedrockRuntimeAsyncClient unwrap(BedrockRuntimeAsyncClient client) {
    return Proxy.isProxyClass(client.getClass())
            && Proxy.getInvocationHandler(client) instanceof CallersClient ours
        ? (BedrockRuntimeAsyncClient) ours.target
        : client;
  }

  private static <T> T proxy(Class<T> type, Object target, Supplier<Caller> callers) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(), new Class<?>[] {type}, new CallersClient(target, callers)));
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A client is equal to itself alone.
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
      throws Throwable {
    @Nullable Object[] arguments = given == null ? new Object[0] : given;
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    }
    Caller caller = callers.get();
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = calledAs(caller, arguments[i], method.getParameterTypes()[i]);
    }
    try {
      Object result =
          caller.<@Nullable Object, ReflectiveOperationException>call(
              () -> method.invoke(target, arguments));
      return result instanceof CompletableFuture<?> future
          ? ReplyFuture.following(future, caller, () -> future.cancel(true))
          : result;
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }

  private static @Nullable Object calledAs(
      Caller caller, @Nullable Object argument, Class<?> type) {
    if (argument != null && EventStreamResponseHandler.class.isAssignableFrom(type)) {
      return proxy(type, argument, () -> caller);
    }
    return argument instanceof SdkPublisher<?> events && type == SdkPublisher.class
        ? deliveredAs(caller, events)
        : argument;
  }

  @SuppressWarnings("unchecked") // The proxy stands for a subscriber of the same events.
  private static <T> SdkPublisher<T> deliveredAs(Caller caller, SdkPublisher<T> events) {
    return reader ->
        events.subscribe((Subscriber<T>) proxy(Subscriber.class, reader, () -> caller));
  }
}
