package dev.llmbulkhead.springweb;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.RestClient;

/**
 * A client that admits in its request factory, since Spring copies the body of an intercepted
 * request twice. Its copies admit in an interceptor, which outlasts a change of factory. It is a
 * proxy because {@link RestClient} may gain methods.
 */
record UnbufferedClient(RestClient byFactory, RestClient byInterceptor)
    implements InvocationHandler {
  RestClient proxy() {
    return (RestClient)
        Proxy.newProxyInstance(
            RestClient.class.getClassLoader(), new Class<?>[] {RestClient.class}, this);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A client is equal to itself alone.
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] args) {
    return switch (method.getName()) {
      case "equals" -> args != null && proxy == args[0];
      case "mutate" -> byInterceptor.mutate();
      default ->
          ReflectionUtils.invokeMethod(method, byFactory, args == null ? new Object[0] : args);
    };
  }
}
