package dev.llmbulkhead.http;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.CallerContext.CallerBlock;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Priority;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A {@link CallerContext} that can also travel in a request's headers, and be cancelled through a
 * handle. A block of either type is seen by both. It is immutable.
 *
 * <p>Set it for a block of code, or put its {@link #headers} on one request. A header wins over a
 * block, an inner block over an outer one, and all of them over {@link HttpBulkhead#withDefaults}.
 *
 * {@snippet :
 * var reply = Caller.ofTenant("acme").withClass("chat").call(() -> client.send(request, handler));
 * }
 *
 * <p>A client's own callbacks, stages that run when its future completes, and batches keep the
 * caller. From Java 25, so do the forks of your own {@code StructuredTaskScope}. For a thread or an
 * executor of your own, take {@code Caller.current()} along, and use its {@code run}, {@code call}
 * or {@code executor}.
 */
public final class Caller {
  private static final Caller ANONYMOUS = new Caller(CallerContext.anonymous());

  private final CallerContext context;

  private Caller(CallerContext context) {
    this.context = context;
  }

  /** Returns the caller that says what {@code context} does. */
  public static Caller of(CallerContext context) {
    return new Caller(Objects.requireNonNull(context, "context"));
  }

  /** Returns a caller that says nothing, to add to. */
  public static Caller anonymous() {
    return ANONYMOUS;
  }

  /** Returns a caller for this tenant, which may be any string. */
  public static Caller ofTenant(String tenant) {
    return ANONYMOUS.withTenant(tenant);
  }

  /** Returns a {@linkplain CallerContext#current snapshot} of this thread's caller. */
  public static Caller current() {
    return of(CallerContext.current());
  }

  /** Returns a copy for this tenant. */
  public Caller withTenant(String tenant) {
    return of(context.withTenant(tenant));
  }

  /** Returns a copy in this admission class. A bulkhead that has no classes ignores it. */
  public Caller withClass(String name) {
    return of(context.withClass(name));
  }

  /** Returns a copy with this priority. */
  public Caller withPriority(Priority priority) {
    return of(context.withPriority(priority));
  }

  /** Returns a copy whose calls wait this long at most. It never bounds a call itself. */
  public Caller withTimeout(Duration timeout) {
    return of(context.withTimeout(timeout));
  }

  /** Returns a copy that works {@linkplain CallerContext#within for an admitted call}. */
  public Caller within(LlmBulkhead bulkhead, Call call) {
    return of(context.within(bulkhead, call));
  }

  /** Returns a copy in which {@code fallback} says what this caller does not. */
  public Caller orElse(Caller fallback) {
    return of(context.orElse(fallback.context));
  }

  /**
   * Returns a copy with what these {@linkplain ReservedHeaders reserved headers} say, whoever made
   * them.
   *
   * @throws IllegalArgumentException if one is unknown or has a wrong value
   */
  public Caller withHeaders(Map<String, ? extends List<String>> headers) {
    return ReservedHeaders.read(headers, this, true);
  }

  /** Returns the tenant, if one is set. */
  public Optional<String> tenant() {
    return context.tenant();
  }

  /** Returns all that this caller says. */
  public CallerContext context() {
    return context;
  }

  /**
   * Returns the reserved headers for the tenant, class, priority and timeout that are set, with
   * this process's seal.
   */
  public Map<String, String> headers() {
    return ReservedHeaders.write(context);
  }

  /** Runs {@code block} on this thread as this caller, and returns its result. */
  public <T extends @Nullable Object, X extends Throwable> T call(CallerBlock<? extends T, X> block)
      throws X {
    return context.<T, X>call(block);
  }

  /** Runs {@code block} on this thread as this caller. */
  public void run(Runnable block) {
    context.run(block);
  }

  /** Returns an executor that runs its tasks on {@code executor}, as this caller. */
  public Executor executor(Executor executor) {
    return context.executor(executor);
  }

  /** Opens a handle through which this caller's calls can be cancelled. Close it afterwards. */
  public CallHandle openHandle() {
    return CallHandle.open(this.<Caller, RuntimeException>call(Caller::current));
  }

  /** Returns the handle that this caller's calls go by, if any. */
  public Optional<CallHandle> handle() {
    return context.attachment(CallHandle.class);
  }

  /** Returns {@code defaults} with all that this caller says, for a call to {@code bulkhead}. */
  public CallOptions options(LlmBulkhead bulkhead, CallOptions defaults) {
    return context.options(bulkhead, defaults);
  }

  /** Returns the class, priority and timeout. The tenant may be personal, so it is left out. */
  @Override
  public String toString() {
    return context.toString();
  }
}
