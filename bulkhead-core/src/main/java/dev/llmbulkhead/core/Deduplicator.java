package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.dedup.Flight;
import dev.llmbulkhead.dedup.Flights;
import dev.llmbulkhead.dedup.Follower;
import dev.llmbulkhead.dedup.Interruptions;
import dev.llmbulkhead.dedup.Outcome;
import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.dedup.ShareSafety;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Lets identical calls share one run: the first leads, and the others follow it. */
final class Deduplicator {
  private final Bulkhead bulkhead;
  private final Flights flights = new Flights();
  private final LongAdder hits = new LongAdder();
  private final @Nullable Function<? super LlmRequest, String> customKey;
  private final @Nullable UnaryOperator<@Nullable Object> shareResult;

  Deduplicator(Bulkhead bulkhead, Deduplication settings) {
    this.bulkhead = bulkhead;
    this.customKey = settings.key().orElse(null);
    this.shareResult = settings.shareResult().orElse(null);
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // Call sites that share a scope share a result type.
  <T extends @Nullable Object, E extends Exception> T run(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    RequestKey key = keyOf(ticket);
    Following following = null;
    // A call that admission would bar must not get in by following.
    while (key != null && !bulkhead.books.closed && !Thread.currentThread().isInterrupted()) {
      Flights.Seat seat = flights.board(key);
      if (seat.leads()) {
        return lead(
            seat.flight(), ticket, following == null ? 0 : following.spent(), callback, usageOf);
      }
      if (Flights.isInside(seat.flight())) {
        break;
      }
      Follower follower = seat.flight().join();
      if (follower == null) {
        continue;
      }
      if (following == null) {
        following = new Following(ticket);
        countHit(ticket);
      }
      switch (following.await(seat.flight(), follower)) {
        case null -> {
          return bulkhead.runner.run(following.giveUp(), callback, usageOf);
        }
        case Outcome.Signal.START_AGAIN -> {}
        case Outcome.Signal.LATER -> {
          return (T) dependentOn(follower.later(), ticket);
        }
        case Outcome outcome -> {
          return (T) this.<E>valueOf(outcome, ticket);
        }
      }
    }
    return bulkhead.runAlone(ticket, callback, usageOf);
  }

  private @Nullable RequestKey keyOf(Ticket ticket) {
    CallOptions options = ticket.options;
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
      bulkhead.verdicts.modeOf(ticket).name()
    };
    try {
      if (customKey == null) {
        return RequestKey.of(ticket.request, partitions);
      }
      String key = customKey.apply(ticket.request);
      return key.isEmpty() ? null : RequestKey.ofCustom(key, partitions);
    } catch (Throwable thrown) {
      bulkhead.hooks.failed("key function", thrown);
      return null;
    }
  }

  private void countHit(Ticket ticket) {
    hits.increment();
    if (bulkhead.events.wanted()) {
      bulkhead.events.publish(new EventRecords.Deduplicated(ticket.request, ticket.options));
    }
  }

  private <T extends @Nullable Object, E extends Exception> T lead(
      Flight flight,
      Ticket ticket,
      long spent,
      BulkheadCallback<T, E> callback,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    boolean deferred = false;
    try (Registration _ = Flights.lead(flight)) {
      admitLeader(flight, ticket, spent);
      T result;
      try {
        result = bulkhead.runner.run(ticket, callback, usageOf);
      } catch (Throwable thrown) {
        if (!isOwnAffair(thrown, ticket)) {
          flight.land(() -> new Outcome.Failure(thrown));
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
        flight.land(() -> Outcome.Signal.START_AGAIN);
      }
    }
  }

  private void admitLeader(Flight flight, Ticket ticket, long spent) {
    Object entry = bulkhead.admissions.arrive(ticket, spent, null);
    if (entry instanceof Wait wait) {
      if (bulkhead.admissions.awaitQueued(wait)) {
        flight.leaderQueued();
      }
      entry = bulkhead.admissions.await(wait);
      flight.leaderLeftQueue(bulkhead.time.nanoTime());
    }
    ((Admission) entry).orElseThrow();
  }

  /**
   * Returns whether the leader failed for a reason that says nothing about its followers' calls.
   */
  private static boolean isOwnAffair(Throwable thrown, Ticket ticket) {
    return Thread.currentThread().isInterrupted()
        || Interruptions.caused(thrown)
        || (thrown instanceof BorrowDeadlineException late
            && late.admissionId().equals(ticket.id()));
  }

  /** Returns a future apart from {@code stage}, so that no caller can cancel the others' call. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // The stage is plain.
  private <T> T landAfter(Flight flight, CompletionStage<?> stage, Ticket ticket) {
    var own = new CompletableFuture<@Nullable Object>();
    flight.defer();
    var _ =
        stage.whenComplete(
            (value, failure) -> {
              flight.land(
                  () -> failure == null ? share(value, ticket) : new Outcome.Failure(failure));
              if (failure == null) {
                own.complete(value);
              } else {
                own.completeExceptionally(failure);
              }
            });
    return (T) own;
  }

  private CompletableFuture<@Nullable Object> dependentOn(
      CompletableFuture<Outcome> later, Ticket ticket) {
    return later.<@Nullable Object>thenApply(
        outcome -> this.<RuntimeException>valueOf(outcome, ticket));
  }

  private Outcome share(@Nullable Object result, Ticket leader) {
    var copier = leader.options.shareResult().orElse(shareResult);
    try {
      if (copier != null) {
        return new Outcome.Result(copier.apply(result));
      }
      return ShareSafety.isSingleUse(result)
          ? Outcome.Signal.UNSHAREABLE
          : new Outcome.Result(result);
    } catch (Throwable thrown) {
      return new Outcome.Failure(thrown);
    }
  }

  private <E extends Exception> @Nullable Object valueOf(Outcome outcome, Ticket ticket) throws E {
    return switch (outcome) {
      case Outcome.Result(var value) -> value;
      case Outcome.Failure(var thrown) -> throw Runner.<E>rethrow(thrown);
      case Outcome.Signal _ ->
          bulkhead
              .verdicts
              .refuse(ticket, RejectReason.UNSHAREABLE_RESULT, null, false)
              .orElseThrow();
    };
  }

  BulkheadStats.Dedup stats() {
    return new Snapshots.Dedup(flights.size(), flights.followers(), hits.sum());
  }
}
