package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.scope.Forks;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.time.SystemTime;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts the engine's parts together, and turns each method of the API into a call on them. */
final class Bulkhead implements LlmBulkhead {
  final TimeSource time;
  final boolean budgeted;
  final Books books;
  final Hooks hooks;
  final Events events;
  final Verdicts verdicts;
  final Admissions admissions;
  final Reports reports;
  final Releases releases;
  final Runner runner;
  final LongAdder leakedStreams = new LongAdder();

  private final BulkheadConfig config;
  private final Controls controls;
  private final @Nullable Deduplicator deduplicator;
  private final Map<@Nullable String, ClassAccount> accounts = new HashMap<>();
  private final ClassAccount defaultAccount;

  Bulkhead(BulkheadConfig config) {
    this.config = config;
    time = Objects.requireNonNullElse(config.timeSource(), SystemTime.INSTANCE);
    books = new Books(config, time);
    budgeted = books.ledger.isBudgeted();
    hooks = new Hooks(config.name());
    events = new Events(books, hooks);
    verdicts = new Verdicts(config, books, events);
    var dispatcher = new Dispatcher(books, verdicts, time);
    admissions = new Admissions(config, books, verdicts, dispatcher, events, time);
    reports = new Reports(books, dispatcher, events);
    releases = new Releases(config, books, dispatcher, events, hooks);
    runner = new Runner(releases, hooks, time);
    controls = new Controls(books, dispatcher, events, time);
    books.ledger.accounts().forEach(account -> accounts.put(account.name(), account));
    defaultAccount = Objects.requireNonNull(accounts.get(config.defaultClass()));
    deduplicator =
        config.deduplication() == null ? null : new Deduplicator(this, config.deduplication());
    if (config.sharedLimits() != null) {
      books.sharing = new Sharing(this, dispatcher, controls);
      books.sharing.open(config.sharedLimits());
    }
  }

  @Override
  public String name() {
    return config.name();
  }

  @Override
  public String model() {
    return config.model();
  }

  @Override
  public Optional<Duration> queueTimeout() {
    return Optional.ofNullable(config.queueTimeout());
  }

  @Override
  public boolean deduplicates() {
    return deduplicator != null;
  }

  @Override
  public <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request, CallOptions options, BulkheadCallback<T, E> callback) throws E {
    return run(new Ticket(this, request, options), callback, null);
  }

  @Override
  public <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    return run(
        new Ticket(this, request, options), callback, Objects.requireNonNull(usageOf, "usageOf"));
  }

  private <T extends @Nullable Object, E extends Exception> T run(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    Objects.requireNonNull(callback, "callback");
    if (ticket.options.borrowDeadline().isPresent()) {
      Forks.require("A borrowed-slot deadline");
    }
    return deduplicator == null
        ? runAlone(ticket, callback, usageOf)
        : deduplicator.run(ticket, callback, usageOf);
  }

  /** Runs a call that neither leads nor follows. */
  <T extends @Nullable Object, E extends Exception> T runAlone(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    if (admissions.admit(ticket) instanceof Rejection rejection) {
      throw new BulkheadRejectedException(rejection);
    }
    return runner.run(ticket, callback, usageOf);
  }

  @Override
  public <T extends @Nullable Object, E extends Exception> Stream<T> stream(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<? extends Stream<? extends T>, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    Objects.requireNonNull(callback, "callback");
    Objects.requireNonNull(usageOf, "usageOf");
    var ticket = new Ticket(this, request, options);
    admissions.admit(ticket).orElseThrow();
    try {
      return HeldStream.<T>of(
          ticket,
          Objects.requireNonNull(runner.invoke(ticket, callback), "the callback's stream"),
          usageOf);
    } catch (Throwable thrown) {
      releases.release(ticket, null, false);
      throw thrown;
    }
  }

  @Override
  public Admission acquire(LlmRequest request, CallOptions options) {
    return admissions.admit(new Ticket(this, request, options));
  }

  @Override
  public CompletableFuture<Admission> acquireAsync(LlmRequest request, CallOptions options) {
    return AdmissionFuture.admit(new Ticket(this, request, options));
  }

  @Override
  public <I> Batch<I> batch(
      Iterable<? extends I> items, Function<? super I, LlmRequest> toRequest) {
    Forks.require("A batch");
    return BatchSpec.of(this, items, toRequest);
  }

  @Override
  public Preview wouldAdmit(LlmRequest request, CallOptions options) {
    return admissions.preview(new Ticket(this, request, options));
  }

  @Override
  public Reservation estimate(LlmRequest request) {
    long input = config.estimator().inputTokens(request, modelOf(request));
    return Reservation.of(
        Checks.tokens("the estimator's input", Math.min(input, Checks.MAX_TOKENS)),
        maxOutput(request));
  }

  String modelOf(LlmRequest request) {
    return request.model().orElse(config.model());
  }

  long maxOutput(LlmRequest request) {
    long each = request.maxTokens().orElse(config.outputCap());
    return (long) Math.min((double) each * request.choices(), (double) Checks.MAX_TOKENS);
  }

  ClassAccount accountOf(CallOptions options) {
    String name = options.admissionClass().orElse(null);
    ClassAccount account = name == null ? defaultAccount : accounts.get(name);
    if (account == null) {
      Set<String> names = config.limits().classes().keySet();
      throw Checks.invalid(
          "class",
          "'" + name + "'",
          names.isEmpty() ? "unset: bulkhead '" + name() + "' has no classes" : "one of " + names);
    }
    return account;
  }

  @Override
  public Optional<Call> currentCall() {
    return Optional.ofNullable(RunningCalls.of(this));
  }

  @Override
  public Limits limits() {
    return controls.limits();
  }

  @Override
  public boolean applyLimits(Limits limits) {
    Objects.requireNonNull(limits, "limits");
    return books.sharing == null
        ? controls.applyLimits(limits)
        : books.sharing.controls.applyLimits(limits);
  }

  @Override
  public Limits setBudget(long tokens) {
    return books.sharing == null
        ? controls.setBudget(tokens)
        : books.sharing.controls.setBudget(tokens);
  }

  @Override
  public BulkheadStats stats() {
    var dedup = deduplicator == null ? new Snapshots.Dedup(0, 0, 0) : deduplicator.stats();
    return Statistics.of(books, dedup, hooks.errors(), leakedStreams.sum());
  }

  @Override
  public Registration subscribe(Consumer<? super BulkheadEvent> listener) {
    return events.subscribe(Objects.requireNonNull(listener, "listener"));
  }

  @Override
  public void close() {
    controls.close();
  }

  @Override
  public void drain() throws InterruptedException {
    drain(Alarm.NEVER);
  }

  @Override
  public DrainResult drain(Duration timeout) throws InterruptedException {
    return drain(Alarm.nanos(Checks.notNegative("timeout", timeout)));
  }

  private DrainResult drain(long timeout) throws InterruptedException {
    if (RunningCalls.of(this) != null || events.isInListener()) {
      throw new IllegalStateException(
          "drain would wait for itself: it was called from a callback or listener of bulkhead '"
              + name()
              + "'");
    }
    return controls.drain(timeout);
  }

  @Override
  public String toString() {
    return "LlmBulkhead[" + name() + "]";
  }
}
