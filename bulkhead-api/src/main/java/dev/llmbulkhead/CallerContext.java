package dev.llmbulkhead;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling: tenant, class, priority and timeout. It is immutable.
 *
 * <p>Set it for a block of code, and it holds for every bulkhead and every adapted client that the
 * block calls. A call's own options win over it, and an inner block over an outer one.
 *
 * {@snippet :
 * String answer = CallerContext.ofTenant("acme").call(() -> bulkhead.run(request, callback));
 * }
 */
public final class CallerContext {
  private static final CallerSlot SLOT = CallerSlot.forThisJvm();
  private static final CallerContext ANONYMOUS = new CallerContext(new Facts());
  private static final CallerContext NOBODY = ANONYMOUS.copyWith(copy -> copy.snapshot = true);

  // Written only on a fresh copy, in copyWith.
  private final Facts facts;

  /**
   * Code that runs as a caller.
   *
   * @param <T> its result
   * @param <X> what it throws
   */
  @FunctionalInterface
  public interface CallerBlock<T extends @Nullable Object, X extends Throwable> {
    /** Runs the code. */
    T call() throws X;
  }

  private CallerContext(Facts facts) {
    this.facts = facts;
  }

  /** Returns a caller that says nothing, to add to. */
  public static CallerContext anonymous() {
    return ANONYMOUS;
  }

  /** Returns a caller for this tenant, which may be any string. */
  public static CallerContext ofTenant(String tenant) {
    return ANONYMOUS.withTenant(tenant);
  }

  /**
   * Returns a snapshot of the caller in force on this thread, with the admitted calls whose
   * callbacks are running on it. Use it to carry both to a thread of your own. A snapshot takes
   * nothing from the block that it is set in.
   */
  public static CallerContext current() {
    CallerContext set = SLOT.get();
    CallerContext caller = set == ANONYMOUS ? NOBODY : set;
    Map<LlmBulkhead, Call> calls = LlmBulkhead.currentCalls();
    if (caller.facts.snapshot && calls.isEmpty()) {
      return caller;
    }
    return caller.copyWith(
        copy -> {
          copy.snapshot = true;
          copy.takeCalls(calls);
        });
  }

  /** Returns the caller that was set for this thread, without the calls that it is running. */
  public static CallerContext given() {
    return SLOT.get();
  }

  /**
   * Returns {@code options} with this caller filling in what they leave unset. A bulkhead does this
   * to every call itself.
   */
  public CallOptions complete(CallOptions options, LlmBulkhead bulkhead) {
    if (this == ANONYMOUS || this == NOBODY) {
      return options;
    }
    var unset = new Facts();
    unset.tenant = options.tenant().isEmpty() ? facts.tenant : null;
    unset.admissionClass = options.admissionClass().isEmpty() ? facts.admissionClass : null;
    unset.priority = options.hasPriority() ? null : facts.priority;
    unset.timeout = options.timeout().isEmpty() ? facts.timeout : null;
    return unset.applyTo(options, bulkhead);
  }

  /** Returns the admitted call of {@code bulkhead} that this caller works for, if any. */
  public Optional<Call> workingFor(LlmBulkhead bulkhead) {
    return this == ANONYMOUS ? Optional.empty() : Optional.ofNullable(callOf(bulkhead));
  }

  /** Returns a copy for this tenant. */
  public CallerContext withTenant(String tenant) {
    return copyWith(copy -> copy.tenant = requireNonNull(tenant, "tenant"));
  }

  /**
   * Returns a copy in this admission class. A bulkhead that has no classes ignores it, since one
   * caller's requests may go to several, as a chat and its embeddings do.
   */
  public CallerContext withClass(String name) {
    return copyWith(copy -> copy.admissionClass = requireNonNull(name, "class"));
  }

  /** Returns a copy with this priority. */
  public CallerContext withPriority(Priority priority) {
    return copyWith(copy -> copy.priority = requireNonNull(priority, "priority"));
  }

  /** Returns a copy whose calls wait this long at most. It never bounds a call itself. */
  public CallerContext withTimeout(Duration timeout) {
    return copyWith(copy -> copy.timeout = Checks.notNegative("timeout", timeout));
  }

  /**
   * Returns a copy whose adapted requests to {@code bulkhead} are {@linkplain CallOptions#within
   * attempts of} a call that it has admitted, such as a permit. Inside a callback this is
   * automatic.
   */
  public CallerContext within(LlmBulkhead bulkhead, Call call) {
    return copyWith(copy -> copy.takeCalls(Map.of(bulkhead, call)));
  }

  /** Returns a copy that carries an add-on's own object, in place of any of the same class. */
  public CallerContext withAttachment(Object attachment) {
    return copyWith(
        copy ->
            copy.attachments = merged(copy.attachments, Map.of(attachment.getClass(), attachment)));
  }

  /** Returns a copy in which {@code fallback} says what this caller does not. */
  public CallerContext orElse(CallerContext fallback) {
    return fallback == ANONYMOUS ? this : fallback.copyWith(copy -> copy.take(facts));
  }

  /** Returns the tenant, if one is set. */
  public Optional<String> tenant() {
    return Optional.ofNullable(facts.tenant);
  }

  /** Returns the class, if one is set. */
  public Optional<String> admissionClass() {
    return Optional.ofNullable(facts.admissionClass);
  }

  /** Returns the priority, if one is set. */
  public Optional<Priority> priority() {
    return Optional.ofNullable(facts.priority);
  }

  /** Returns the longest wait, if one is set. */
  public Optional<Duration> timeout() {
    return Optional.ofNullable(facts.timeout);
  }

  /** Returns the attachment of exactly this class, if there is one. */
  public <T> Optional<T> attachment(Class<T> type) {
    return Optional.ofNullable(type.cast(facts.attachments.get(type)));
  }

  /** Returns whether this caller says nothing at all, and works for no admitted call. */
  public boolean isEmpty() {
    return facts.tenant == null
        && facts.admissionClass == null
        && facts.priority == null
        && facts.timeout == null
        && facts.calls.isEmpty()
        && facts.attachments.isEmpty();
  }

  /** Runs {@code block} on this thread as this caller, and returns its result. */
  @SuppressWarnings({"unchecked", "NullAway"}) // The array holds the block's own result.
  public <T extends @Nullable Object, X extends Throwable> T call(CallerBlock<? extends T, X> block)
      throws X {
    var result = new Object[1];
    run(
        () -> {
          try {
            result[0] = block.call();
          } catch (Throwable thrown) {
            throw CallerSlot.<RuntimeException>rethrow(thrown);
          }
        });
    return (T) result[0];
  }

  /** Runs {@code block} on this thread as this caller. */
  public void run(Runnable block) {
    SLOT.runAs(facts.snapshot ? this : orElse(SLOT.get()), block);
  }

  /** Returns an executor that runs its tasks on {@code executor}, as this caller. */
  public Executor executor(Executor executor) {
    requireNonNull(executor, "executor");
    return task -> executor.execute(() -> run(task));
  }

  /**
   * Returns {@code defaults} overridden by all that this caller says, for an adapter's request to
   * {@code bulkhead}. If the caller works for an admitted call there, it is an attempt of that.
   */
  public CallOptions options(LlmBulkhead bulkhead, CallOptions defaults) {
    CallOptions options = defaults;
    Call call = callOf(bulkhead);
    if (call != null) {
      options = options.within(call).withPriority(call.priority());
      options = call.tenant().map(options::withTenant).orElse(options);
      options = call.admissionClass().map(options::withClass).orElse(options);
    }
    return facts.applyTo(options, bulkhead);
  }

  /** Returns the class, priority and timeout. The tenant may be personal, so it is left out. */
  @Override
  public String toString() {
    return "Caller[class=%s, priority=%s, timeout=%s]"
        .formatted(facts.admissionClass, facts.priority, facts.timeout);
  }

  /**
   * A wrapper that forwards to a bulkhead is known by that one's name. Two of one class and one
   * name are rather two bulkheads for one model.
   */
  private @Nullable Call callOf(LlmBulkhead bulkhead) {
    Call call = facts.calls.get(bulkhead);
    if (call != null || facts.calls.isEmpty()) {
      return call;
    }
    for (Map.Entry<LlmBulkhead, Call> running : facts.calls.entrySet()) {
      LlmBulkhead owner = running.getKey();
      if (owner.getClass() != bulkhead.getClass() && owner.name().equals(bulkhead.name())) {
        return running.getValue();
      }
    }
    return null;
  }

  private CallerContext copyWith(Consumer<Facts> change) {
    var copy = new Facts();
    copy.take(facts);
    change.accept(copy);
    return new CallerContext(copy);
  }

  private static <K, V> Map<K, V> merged(Map<K, V> older, Map<K, V> newer) {
    if (older.isEmpty() || newer.isEmpty()) {
      return older.isEmpty() ? newer : older;
    }
    var both = new HashMap<>(older);
    both.putAll(newer);
    return both;
  }

  private static final class Facts {
    @Nullable String tenant;
    @Nullable String admissionClass;
    @Nullable Priority priority;
    @Nullable Duration timeout;
    Map<Class<?>, Object> attachments = Map.of();

    /** The admitted calls that this caller works for. */
    Map<LlmBulkhead, Call> calls = Map.of();

    boolean snapshot;

    void take(Facts other) {
      tenant = other.tenant != null ? other.tenant : tenant;
      admissionClass = other.admissionClass != null ? other.admissionClass : admissionClass;
      priority = other.priority != null ? other.priority : priority;
      timeout = other.timeout != null ? other.timeout : timeout;
      attachments = merged(attachments, other.attachments);
      snapshot |= other.snapshot;
      takeCalls(other.calls);
    }

    void takeCalls(Map<LlmBulkhead, Call> more) {
      calls = merged(calls, more);
    }

    CallOptions applyTo(CallOptions base, LlmBulkhead bulkhead) {
      CallOptions options = tenant == null ? base : base.withTenant(tenant);
      if (admissionClass != null && !bulkhead.limits().classes().isEmpty()) {
        options = options.withClass(admissionClass);
      }
      options = priority == null ? options : options.withPriority(priority);
      return timeout == null ? options : options.withTimeout(timeout);
    }
  }
}
