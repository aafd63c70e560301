package dev.llmbulkhead.http;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Priority;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling through an adapted client: tenant, class, priority and timeout. It is immutable.
 *
 * <p>Set it for a block of code, or put its {@link #headers} on one request. A header wins over a
 * block, an inner block over an outer one, and all of them over {@link HttpBulkhead#withDefaults}.
 *
 * {@snippet :
 * var reply = Caller.ofTenant("acme").withClass("chat").call(() -> client.send(request, handler));
 * }
 */
public final class Caller {
  private static final ScopedValue<Caller> SCOPED = ScopedValue.newInstance();
  private static final Caller ANONYMOUS = new Caller();

  // Written only on a fresh copy, in copyWith.
  private final Facts facts;

  private static final class Facts {
    @Nullable String tenant;
    @Nullable String admissionClass;
    @Nullable Priority priority;
    @Nullable Duration timeout;
    @Nullable CallHandle handle;

    /** The admitted calls that this caller works for. */
    Map<LlmBulkhead, Call> calls = Map.of();

    /** Whether this is a whole snapshot, which takes nothing from the block that it is set in. */
    boolean whole;

    void take(Facts other) {
      tenant = other.tenant != null ? other.tenant : tenant;
      admissionClass = other.admissionClass != null ? other.admissionClass : admissionClass;
      priority = other.priority != null ? other.priority : priority;
      timeout = other.timeout != null ? other.timeout : timeout;
      handle = other.handle != null ? other.handle : handle;
      whole |= other.whole;
      takeCalls(other.calls);
    }

    void takeCalls(Map<LlmBulkhead, Call> more) {
      if (calls.isEmpty()) {
        calls = more;
      } else if (!more.isEmpty()) {
        calls = new HashMap<>(calls);
        calls.putAll(more);
      }
    }
  }

  private Caller() {
    this(new Facts());
  }

  private Caller(Facts facts) {
    this.facts = facts;
  }

  /** Returns a caller that says nothing, to add to. */
  public static Caller anonymous() {
    return ANONYMOUS;
  }

  /** Returns a caller for this tenant, which may be any string. */
  public static Caller ofTenant(String tenant) {
    return ANONYMOUS.withTenant(tenant);
  }

  /**
   * Returns the caller in force on this thread, with the admitted calls whose callbacks are running
   * on it. Use it to carry both to a thread of your own.
   */
  public static Caller current() {
    return SCOPED
        .orElse(ANONYMOUS)
        .copyWith(
            copy -> {
              copy.whole = true;
              copy.takeCalls(LlmBulkhead.currentCalls());
            });
  }

  /** Returns a copy for this tenant. */
  public Caller withTenant(String tenant) {
    return copyWith(copy -> copy.tenant = requireNonNull(tenant, "tenant"));
  }

  /**
   * Returns a copy in this admission class. A bulkhead that has no classes ignores it, since one
   * caller's requests may go to several, as a chat and its embeddings do.
   */
  public Caller withClass(String name) {
    return copyWith(copy -> copy.admissionClass = requireNonNull(name, "class"));
  }

  /** Returns a copy with this priority. */
  public Caller withPriority(Priority priority) {
    return copyWith(copy -> copy.priority = requireNonNull(priority, "priority"));
  }

  /** Returns a copy whose calls wait this long at most. It never bounds a call itself. */
  public Caller withTimeout(Duration timeout) {
    if (timeout.isNegative()) {
      throw new IllegalArgumentException("timeout is " + timeout + ", but must not be negative");
    }
    return copyWith(copy -> copy.timeout = timeout);
  }

  /**
   * Returns a copy whose requests to {@code bulkhead} are {@linkplain CallOptions#within attempts
   * of} a call that it has admitted, such as a permit. Inside a callback this is automatic.
   */
  public Caller within(LlmBulkhead bulkhead, Call call) {
    return copyWith(copy -> copy.takeCalls(Map.of(bulkhead, call)));
  }

  /**
   * Returns a copy with what a request's {@linkplain ReservedHeaders reserved headers} say.
   *
   * @throws IllegalArgumentException if one is unknown or has a wrong value
   */
  public Caller withHeaders(Map<String, ? extends List<String>> headers) {
    return ReservedHeaders.read(headers, this);
  }

  /** Returns the reserved headers for the tenant, class, priority and timeout that are set. */
  public Map<String, String> headers() {
    return ReservedHeaders.write(facts.tenant, facts.admissionClass, facts.priority, facts.timeout);
  }

  /** Runs {@code block} on this thread as this caller, and returns its result. */
  public <T extends @Nullable Object, X extends Throwable> T call(
      ScopedValue.CallableOp<? extends T, X> block) throws X {
    return ScopedValue.where(SCOPED, over(SCOPED.orElse(ANONYMOUS))).call(block);
  }

  /** Runs {@code block} on this thread as this caller. */
  public void run(Runnable block) {
    ScopedValue.where(SCOPED, over(SCOPED.orElse(ANONYMOUS))).run(block);
  }

  /** Returns an executor that runs its tasks on {@code executor}, as this caller. */
  public Executor executor(Executor executor) {
    requireNonNull(executor, "executor");
    return task -> executor.execute(() -> run(task));
  }

  /** Opens a handle through which this caller's calls can be cancelled. Close it afterwards. */
  public CallHandle openHandle() {
    return CallHandle.open(over(current()));
  }

  /** Returns the handle that this caller's calls go by, if any. */
  public Optional<CallHandle> handle() {
    return Optional.ofNullable(facts.handle);
  }

  /** Returns {@code defaults} with all that this caller says, for a call to {@code bulkhead}. */
  public CallOptions options(LlmBulkhead bulkhead, CallOptions defaults) {
    CallOptions options = defaults;
    Call call = facts.calls.get(bulkhead);
    if (call != null) {
      options = options.within(call).withPriority(call.priority());
      options = call.tenant().map(options::withTenant).orElse(options);
      options = call.admissionClass().map(options::withClass).orElse(options);
    }
    options = facts.tenant == null ? options : options.withTenant(facts.tenant);
    if (facts.admissionClass != null && !bulkhead.limits().classes().isEmpty()) {
      options = options.withClass(facts.admissionClass);
    }
    options = facts.priority == null ? options : options.withPriority(facts.priority);
    return facts.timeout == null ? options : options.withTimeout(facts.timeout);
  }

  /** Returns the class, priority and timeout. The tenant may be personal, so it is left out. */
  @Override
  public String toString() {
    return "Caller[class=%s, priority=%s, timeout=%s]"
        .formatted(facts.admissionClass, facts.priority, facts.timeout);
  }

  Caller withHandle(CallHandle handle) {
    return copyWith(copy -> copy.handle = handle);
  }

  private Caller over(Caller outer) {
    return facts.whole ? this : outer.copyWith(copy -> copy.take(facts));
  }

  private Caller copyWith(Consumer<Facts> change) {
    var copy = new Facts();
    copy.take(facts);
    change.accept(copy);
    return new Caller(copy);
  }
}
