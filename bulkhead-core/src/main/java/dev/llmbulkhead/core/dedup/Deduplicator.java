package dev.llmbulkhead.core.dedup;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.engine.Wait;
import dev.llmbulkhead.core.run.Runner;
import dev.llmbulkhead.core.run.Stages;
import dev.llmbulkhead.dedup.Flight;
import dev.llmbulkhead.dedup.Flights;
import dev.llmbulkhead.dedup.Follower;
import dev.llmbulkhead.dedup.Interruptions;
import dev.llmbulkhead.dedup.Landing;
import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.dedup.ShareSafety;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Lets identical calls share one run: the first leads, and the others follow it. */
public final class Deduplicator {
  private final Engine engine;
  private final Runner runner;
  private final Flights flights = new Flights();
  private final LongAdder hits = new LongAdder();
  private final @Nullable Function<? super LlmRequest, String> customKey;
  private final @Nullable UnaryOperator<@Nullable Object> shareResult;

  public Deduplicator(Engine engine, Runner runner, Deduplication settings) {
    this.engine = engine;
    this.runner = runner;
    this.customKey = settings.key().orElse(null);
    this.shareResult = settings.shareResult().orElse(null);
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // Call sites that share a scope share a result type.
  public <T extends @Nullable Object, E extends Exception> T run(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    RequestKey key = keyOf(ticket);
    Following following = null;
    // A call that admission would bar must not get in by following.
    while (key != null
        && !engine.controls().isClosed()
        && !Thread.currentThread().isInterrupted()) {
      long now = engine.time().nanoTime();
      Flights.Seat seat = flights.board(key, ticket.isHighPriority(), now);
      if (seat.leads()) {
        return lead(
            seat.flight(), ticket, following == null ? 0 : following.spent(), callback, usageOf);
      }
      if (Flights.isInside(seat.flight())) {
        break;
      }
      if (Following.outgrows(ticket, seat.flight(), now)) {
        seat.flight().closeToNewcomers();
        continue;
      }
      Follower follower = seat.flight().join();
      if (follower == null) {
        continue;
      }
      if (following == null) {
        following = new Following(engine, ticket);
        countHit(ticket);
      }
      switch (following.await(seat.flight(), follower)) {
        case null -> {
          following.giveUp();
          return runner.run(ticket, callback, usageOf);
        }
        case Landing.Signal.START_AGAIN -> {}
        case Landing.Signal.LATER -> {
          return (T) dependentOn(follower.later(), ticket);
        }
        case Landing outcome -> {
          return (T) this.<E>valueOf(outcome, ticket);
        }
      }
    }
    return runner.admitAndRun(ticket, callback, usageOf);
  }

  private @Nullable RequestKey keyOf(Ticket ticket) {
    CallOptions options = ticket.options();
    if (!options.deduplicated()) {
      return null;
    }
    // An attempt holds capacity that a leader may be waiting for.
    if (options.enclosingCall().isPresent()) {
      return null;
    }
    @Nullable String[] partitions = {
      options.dedupScope().orElse(null),
      ticket.account().name(),
      ticket.tenantName(),
      ticket.mode().name(),
      options.upstream().orElse(null),
      options.deployments().map(names -> new TreeSet<>(names).toString()).orElse(null),
      options.excludedDeployments().isEmpty()
          ? null
          : new TreeSet<>(options.excludedDeployments()).toString()
    };
    try {
      if (customKey == null) {
        return RequestKey.of(ticket.request(), partitions);
      }
      String key = customKey.apply(ticket.request());
      return key.isEmpty() ? null : RequestKey.ofCustom(key, partitions);
    } catch (Throwable thrown) {
      engine.errors().failed("key function", thrown);
      return null;
    }
  }

  private void countHit(Ticket ticket) {
    hits.increment();
    if (engine.listeners().exist()) {
      engine.listeners().publish(new EventRecords.Deduplicated(ticket.request(), ticket.options()));
    }
  }

  private <T extends @Nullable Object, E extends Exception> T lead(
      Flight flight,
      Ticket ticket,
      long spent,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    boolean deferred = false;
    try (Registration unused = Flights.lead(flight)) {
      admitLeader(flight, ticket, spent);
      T result;
      try {
        result = runner.run(ticket, callback, usageOf);
      } catch (Throwable thrown) {
        if (!isOwnAffair(thrown, ticket)) {
          flight.land(() -> new Landing.Failure(thrown));
        }
        throw thrown;
      }
      if (Thread.currentThread().isInterrupted()) {
        return result;
      }
      if (!(result instanceof CompletionStage<?> stage)) {
        flight.land(() -> share(result, ticket));
        return result;
      }
      deferred = Stages.isPlain(stage);
      return deferred ? landAfter(flight, stage, ticket) : result;
    } finally {
      if (!deferred) {
        flight.land(() -> Landing.Signal.START_AGAIN);
      }
    }
  }

  private void admitLeader(Flight flight, Ticket ticket, long spent) {
    try {
      Wait wait = engine.arrive(ticket, spent, null);
      if (wait != null) {
        if (engine.awaitQueued(wait)) {
          flight.leaderQueued();
        }
        engine.await(wait);
        flight.leaderLeftQueue(engine.time().nanoTime());
      }
    } catch (Throwable thrown) {
      engine.end(ticket, Outcome.UNSENT, null);
      throw thrown;
    }
    Runner.throwIfRefused(ticket);
  }

  /**
   * Returns whether the leader failed for a reason that says nothing about its followers' calls.
   */
  private boolean isOwnAffair(Throwable thrown, Ticket ticket) {
    return Thread.currentThread().isInterrupted()
        || Interruptions.caused(thrown)
        || (thrown instanceof BorrowDeadlineException late
            && late.admissionId().equals(new CallHandle(engine, ticket).id()));
  }

  /** Returns a future apart from {@code stage}, so that no caller can cancel the others' call. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // The stage is plain.
  private <T> T landAfter(Flight flight, CompletionStage<?> stage, Ticket ticket) {
    var own = new CompletableFuture<@Nullable Object>();
    flight.defer();
    var unused =
        stage.whenComplete(
            (value, failure) -> {
              flight.land(
                  () -> failure == null ? share(value, ticket) : new Landing.Failure(failure));
              Stages.<@Nullable Object>complete(own, value, failure);
            });
    return (T) own;
  }

  private CompletableFuture<@Nullable Object> dependentOn(
      CompletableFuture<Landing> later, Ticket ticket) {
    return later.<@Nullable Object>thenApply(
        outcome -> this.<RuntimeException>valueOf(outcome, ticket));
  }

  private Landing share(@Nullable Object result, Ticket leader) {
    var copier = leader.options().shareResult().orElse(shareResult);
    try {
      if (copier != null) {
        return new Landing.Result(copier.apply(result));
      }
      return ShareSafety.isSingleUse(result)
          ? Landing.Signal.UNSHAREABLE
          : new Landing.Result(result);
    } catch (Throwable thrown) {
      return new Landing.Failure(thrown);
    }
  }

  private <E extends Exception> @Nullable Object valueOf(Landing outcome, Ticket ticket) throws E {
    return switch (outcome) {
      case Landing.Result(var value) -> value;
      case Landing.Failure(var thrown) -> throw Runner.<E>rethrow(thrown);
      case Landing.Signal unshareable -> {
        engine.refuse(ticket, RejectReason.UNSHAREABLE_RESULT, null, false);
        throw new BulkheadRejectedException(Objects.requireNonNull(ticket.refusal()));
      }
    };
  }

  public BulkheadStats.Dedup stats() {
    return new Snapshots.Dedup(flights.size(), flights.followers(), hits.sum());
  }
}
