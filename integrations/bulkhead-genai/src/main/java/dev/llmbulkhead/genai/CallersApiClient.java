package dev.llmbulkhead.genai;

import com.google.genai.ApiResponse;
import com.google.genai.HttpApiClient;
import com.google.genai.types.HttpOptions;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import okhttp3.Call;

/**
 * The SDK's HTTP layer, with futures that pass a cancel on and keep their caller. All that the
 * SDK's asynchronous models return is derived from these.
 */
final class CallersApiClient extends HttpApiClient {
  private record Made(Call call, Caller caller) {}

  /** The SDK shows nobody the call that it enqueues, so that is caught on its thread. */
  private static final ThreadLocal<List<Made>> CAUGHT = new ThreadLocal<>();

  /** Only for the compiler: older releases hide their constructors from us. */
  private CallersApiClient() {
    super(Optional.empty(), Optional.empty(), Optional.empty());
  }

  /** Returns one with all the settings of {@code original}. */
  static HttpApiClient copyOf(Object original) throws ReflectiveOperationException {
    CallersApiClient copy = withNoFieldSet();
    for (Class<?> type = HttpApiClient.class; type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          field.setAccessible(true);
          field.set(copy, field.get(original));
        }
      }
    }
    return copy;
  }

  /** The JDK keeps this for serialization libraries, but javac warns whoever names it. */
  private static CallersApiClient withNoFieldSet() throws ReflectiveOperationException {
    Class<?> type = Class.forName("sun.reflect.ReflectionFactory");
    Object factory = type.getMethod("getReflectionFactory").invoke(null);
    Object constructor =
        type.getMethod("newConstructorForSerialization", Class.class, Constructor.class)
            .invoke(factory, CallersApiClient.class, Object.class.getConstructor());
    return (CallersApiClient) ((Constructor<?>) constructor).newInstance();
  }

  @Override
  public CompletableFuture<ApiResponse> asyncRequest(
      String method, String path, String json, Optional<HttpOptions> options) {
    List<Made> caught = new ArrayList<>(1);
    CAUGHT.set(caught);
    try {
      CompletableFuture<ApiResponse> reply = super.asyncRequest(method, path, json, options);
      return caught.isEmpty()
          ? reply
          : ReplyFuture.following(reply, caught.getLast().caller, caught.getLast().call::cancel);
    } finally {
      CAUGHT.remove();
    }
  }

  /** Hears of each call of the SDK, on the thread that makes it. */
  static void made(Call call, Caller caller) {
    List<Made> caught = CAUGHT.get();
    if (caught != null) {
      caught.add(new Made(call, caller));
    }
  }
}
