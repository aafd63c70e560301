package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.core.batch.BatchSpec;
import dev.llmbulkhead.core.dedup.Deduplicator;
import dev.llmbulkhead.core.engine.Confirmer;
import dev.llmbulkhead.core.engine.Controls;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Revisions;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.run.Runner;
import dev.llmbulkhead.core.shared.GateConfirmer;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Usage;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts the engine and its features together, and turns each method of the API into a call on them.
 */
final class Bulkhead implements LlmBulkhead {
  private final BulkheadConfig config;
  private final Engine engine;
  private final Controls controls;
  private final Runner runner;
  private final @Nullable Deduplicator deduplicator;
  private final Revisions revisions;
  private final Supplier<Optional<SharedStats>> sharedStats;

  @SuppressWarnings("NullAway") // The runner keeps this bulkhead, but does not use it yet.
  Bulkhead(BulkheadConfig config) {
    this.config = config;
    SharedLimits store = config.sharedLimits();
    var gate = store == null ? null : new GateConfirmer();
    engine = new Engine(config, gate == null ? Confirmer.LOCAL : gate);
    controls = engine.controls();
    runner = new Runner(this, engine);
    deduplicator =
        config.deduplication() == null
            ? null
            : new Deduplicator(engine, runner, config.deduplication());
    if (gate == null) {
      revisions = (current, next, orLater) -> controls.swap(current, next, Runnable::run);
      sharedStats = Optional::empty;
    } else {
      revisions = gate.open(engine, config.name(), store);
      sharedStats = () -> Optional.of(gate.gate().stats());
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
    return run(request, options, callback, result -> null);
  }

  @Override
  public <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    Objects.requireNonNull(callback, "callback");
    Objects.requireNonNull(usageOf, "usageOf");
    Ticket ticket = runner.ticket(request, options, Kind.CALL);
    return deduplicator == null
        ? runner.admitAndRun(ticket, callback, usageOf)
        : deduplicator.run(ticket, callback, usageOf);
  }

  @Override
  public <T extends @Nullable Object> CompletableFuture<T> runAsync(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<? extends CompletionStage<T>, ?> callback,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    Objects.requireNonNull(callback, "callback");
    Objects.requireNonNull(usageOf, "usageOf");
    return runner.<T>runAsync(runner.asyncTicket(request, options), callback, usageOf);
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
    return runner.<T, E>stream(runner.ticket(request, options, Kind.CALL), callback, usageOf);
  }

  @Override
  public Admission acquire(LlmRequest request, CallOptions options) {
    return runner.acquire(runner.ticket(request, options, Kind.CALL));
  }

  @Override
  public CompletableFuture<Admission> acquireAsync(LlmRequest request, CallOptions options) {
    return runner.acquireAsync(runner.asyncTicket(request, options));
  }

  @Override
  public <I> Batch<I> batch(
      Iterable<? extends I> items, Function<? super I, LlmRequest> toRequest) {
    return BatchSpec.of(runner, items, toRequest);
  }

  @Override
  public Preview wouldAdmit(LlmRequest request, CallOptions options) {
    return engine.preview(runner.ticket(request, options.withMode(Mode.ENFORCE), Kind.CALL));
  }

  @Override
  public Reservation estimate(LlmRequest request, CallOptions options) {
    return engine.settings().estimate(request, CallerContext.given().complete(options, this));
  }

  @Override
  public Optional<Call> currentCall() {
    return Optional.ofNullable(runner.currentCall());
  }

  @Override
  public Limits limits() {
    return controls.limits();
  }

  @Override
  public boolean applyLimits(Limits next) {
    Objects.requireNonNull(next, "limits");
    for (Limits current = limits(); next.revision() > current.revision(); current = limits()) {
      LimitRules.checkUpdate(current, next);
      engine.billing().check(next);
      if (revisions.propose(current, next, true)) {
        return true;
      }
    }
    return false;
  }

  /** Each revision is taken once, so whoever loses a race tries the one after. */
  @Override
  public Limits setBudget(long tokens) {
    if (config.limits().tokenBudget().isEmpty()) {
      throw new IllegalStateException(
          "setBudget needs a bulkhead that was built with a tokenBudget");
    }
    while (true) {
      Limits current = limits();
      Limits next = current.nextRevision().withTokenBudget(tokens);
      LimitRules.checkUpdate(current, next);
      if (revisions.propose(current, next, false)) {
        return next;
      }
    }
  }

  @Override
  public void resetQuota() {
    controls.resetQuota(true);
  }

  @Override
  public Usage usage() {
    return controls.accounts();
  }

  @Override
  public Mode mode() {
    return controls.mode();
  }

  @Override
  public void setMode(Mode mode) {
    controls.setMode(Objects.requireNonNull(mode, "mode"));
  }

  @Override
  public BulkheadStats stats() {
    return controls.stats(dedupStats(), sharedStats.get());
  }

  @Override
  public String explain() {
    return controls.explain(dedupStats(), sharedStats.get());
  }

  private BulkheadStats.Dedup dedupStats() {
    return deduplicator == null ? new Snapshots.Dedup(0, 0, 0) : deduplicator.stats();
  }

  @Override
  public Registration subscribe(Consumer<? super BulkheadEvent> listener) {
    return engine.listeners().subscribe(Objects.requireNonNull(listener, "listener"));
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
    if (runner.currentCall() != null || engine.listeners().areCalling()) {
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
