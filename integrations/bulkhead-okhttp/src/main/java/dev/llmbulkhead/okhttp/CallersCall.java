package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Objects;
import okhttp3.Call;
import okhttp3.Callback;
import okhttp3.Request;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/**
 * A call that takes its caller along to the dispatcher's thread. It is a proxy because {@link Call}
 * gains methods from one version of OkHttp to the next.
 */
record CallersCall(Call call, Caller caller) implements InvocationHandler {
  static Call create(Call.Factory client, Request request, HttpBulkhead bulkhead) {
    Caller tagged = Objects.requireNonNullElse(request.tag(Caller.class), Caller.anonymous());
    Caller caller = tagged.<Caller, RuntimeException>call(bulkhead::currentCaller);
    Call call = client.newCall(request.newBuilder().tag(Caller.class, caller).build());
    return new CallersCall(call, caller).proxy();
  }

  private Call proxy() {
    return (Call)
        Proxy.newProxyInstance(Call.class.getClassLoader(), new Class<?>[] {Call.class}, this);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A call is equal to itself alone.
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] args)
      throws Throwable {
    Object argument = args == null ? null : args[0];
    if (argument instanceof Callback callback) {
      call.enqueue(new CallersCallback((Call) proxy, callback, caller));
      return null;
    }
    try {
      return switch (method.getName()) {
        case "equals" -> proxy == argument;
        case "clone" -> new CallersCall(call.clone(), caller).proxy();
        default -> method.invoke(call, args);
      };
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }

  private record CallersCallback(Call call, Callback callback, Caller caller) implements Callback {
    @Override
    public void onResponse(Call inner, Response response) throws IOException {
      caller.<Response, IOException>call(
          () -> {
            callback.onResponse(call, response);
            return response;
          });
    }

    @Override
    public void onFailure(Call inner, IOException failure) {
      caller.run(() -> callback.onFailure(call, failure));
    }
  }
}
