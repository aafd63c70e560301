package dev.llmbulkhead.http.sdk;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.ReplyFuture;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import dev.llmbulkhead.http.adapter.Transport;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Arrays;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for a client of openai-java or anthropic-java, and for each service reached from it.
 *
 * <p>Those SDKs take an asynchronous request to their HTTP layer on another thread, and tell that
 * layer of no cancel. Only here, on the caller's thread, is it known who is calling, inside which
 * admitted call, and which future stands for the request. So each asynchronous call is made on a
 * copy of its service whose HTTP layer has been told all that. Every client and service of both
 * SDKs has a {@code withOptions} that makes such a copy.
 *
 * @param <B> the SDK's builder of client options
 */
public final class SdkProxy<B> implements InvocationHandler {
  /** What differs between the SDKs. */
  public interface Sdk<B> {
    /** Returns the release that the application has. */
    SdkRelease release();

    /** Puts admission into a service's HTTP layer. */
    void attach(B options, Origin origin);

    /** Returns whether methods of this name must reach the client as it was given. */
    default boolean leavesAlone(String method) {
      return method.equals("close");
    }

    /** Returns the SDK's type for a streamed reply that is read without blocking. */
    Class<?> asyncStreamType();

    /** Returns a stage that completes once such a stream has been closed or has ended. */
    CompletionStage<?> endOf(Object asyncStream);
  }

  /**
   * Where a service's requests come from.
   *
   * @param caller who made the call, or null if its requests are sent from the caller's thread
   * @param cancelled completes when the caller has given the call up
   */
  public record Origin(
      RequestAdmitter admitter, @Nullable Caller caller, CompletionStage<?> cancelled) {
    /** Sends one request of this origin without blocking. */
    public <R, S, E extends Exception> CompletableFuture<R> sendAsync(Transport<R, S, E> request) {
      return caller == null
          ? admitter.sendAsync(request)
          : admitter.sendAsync(request, caller, cancelled);
    }
  }

  private static final ClassValue<Optional<Method>> WITH_OPTIONS =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods())
              .filter(method -> type.isInterface() && method.getName().equals("withOptions"))
              .findFirst();
        }
      };

  private final Class<?> type;
  private final Object bare;
  private final Sdk<B> sdk;
  private final RequestAdmitter admitter;
  private final Map<Method, Object> services = new ConcurrentHashMap<>();
  private volatile @Nullable Object forBlockingCalls;

  private SdkProxy(Class<?> type, Object bare, Sdk<B> sdk, RequestAdmitter admitter) {
    this.type = type;
    this.bare = bare;
    this.sdk = sdk;
    this.admitter = admitter;
  }

  /** Returns a view of {@code client} whose requests pass {@code admitter}. */
  public static <T, B> T of(Class<T> type, T client, Sdk<B> sdk, RequestAdmitter admitter) {
    Objects.requireNonNull(client, "client");
    // The outer one would remove the reserved headers, and might wait for the other's slot.
    if (Proxy.isProxyClass(client.getClass())
        && Proxy.getInvocationHandler(client) instanceof SdkProxy<?>) {
      throw new IllegalArgumentException("This " + type.getSimpleName() + " is protected already");
    }
    sdk.release().require();
    var root = new SdkProxy<>(type, client, sdk, admitter);
    try {
      // What a release lacks must show now, and not at the first call.
      var unused = root.forBlockingCalls();
    } catch (LinkageError | NoSuchElementException e) {
      throw sdk.release().unsupported(e);
    }
    return type.cast(root.proxy());
  }

  private Object proxy() {
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, this);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A proxy is equal to itself alone.
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] args)
      throws Throwable {
    Class<?> returned = method.getReturnType();
    if (method.getDeclaringClass() == Object.class) {
      return method.getName().equals("equals")
          ? proxy == Objects.requireNonNull(args)[0]
          : call(method, bare, args);
    }
    if (sdk.leavesAlone(method.getName())) {
      return call(method, bare, args);
    }
    if (WITH_OPTIONS.get(returned).isPresent()) {
      return service(method, args);
    }
    if (returned == CompletableFuture.class || returned == sdk.asyncStreamType()) {
      return callAsync(method, args);
    }
    return call(method, forBlockingCalls(), args);
  }

  private Object forBlockingCalls() {
    Object service = forBlockingCalls;
    if (service == null) {
      service = attached(new Origin(admitter, null, new CompletableFuture<>()));
      forBlockingCalls = service;
    }
    return service;
  }

  private Object service(Method method, @Nullable Object @Nullable [] args) throws Throwable {
    Object service = services.get(method);
    if (service == null) {
      Object inner = Objects.requireNonNull(call(method, bare, args));
      service = new SdkProxy<>(method.getReturnType(), inner, sdk, admitter).proxy();
      if (args == null) {
        services.put(method, service);
      }
    }
    return service;
  }

  private Object callAsync(Method method, @Nullable Object @Nullable [] args) throws Throwable {
    var cancelled = new CompletableFuture<Boolean>();
    Caller caller = admitter.currentCaller();
    Object service = attached(new Origin(admitter, caller, cancelled));
    Object result = Objects.requireNonNull(call(method, service, args));
    if (result instanceof CompletableFuture<?> future) {
      var unused = future.whenComplete((reply, failure) -> giveUpIf(failure != null, cancelled));
      return ReplyFuture.following(future, caller, () -> future.cancel(true));
    }
    var unused = sdk.endOf(result).whenComplete((end, failure) -> cancelled.complete(true));
    return result;
  }

  private static void giveUpIf(boolean failed, CompletableFuture<Boolean> cancelled) {
    if (failed) {
      cancelled.complete(true);
    }
  }

  private Object attached(Origin origin) {
    Consumer<B> attach = options -> sdk.attach(options, origin);
    Method withOptions = WITH_OPTIONS.get(type).orElseThrow();
    try {
      return Objects.requireNonNull(call(withOptions, bare, new Object[] {attach}));
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable thrown) {
      throw new UndeclaredThrowableException(thrown);
    }
  }

  private static @Nullable Object call(
      Method method, Object target, @Nullable Object @Nullable [] args) throws Throwable {
    try {
      return method.invoke(target, args);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }
}
