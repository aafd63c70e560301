package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Schedules.explore;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.races.Race.Racer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** A leader against its followers. */
class DedupRacesTest {
  /** With one slot, a call that neither led nor followed would be refused. */
  @Test
  void landingAgainstJoining() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, BulkheadBuilder::deduplicate);
          Racer a = race.call(() -> bulkhead.run(REQUEST, _ -> "a"));
          Racer b = race.call(() -> bulkhead.run(REQUEST, _ -> "b"));
          race.outcome(() -> a.result() + b.result() + bulkhead.stats().counters().admitted());
        },
        "ab2",
        "aa1",
        "bb1");
  }

  @Test
  void anInterruptAgainstLeadingAndFollowing() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.deduplicate().maxQueue(2));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          Racer a = race.call(() -> bulkhead.run(REQUEST, _ -> "a"));
          Racer b =
              race.call(
                  () -> {
                    a.interrupt();
                    holder.release();
                    return bulkhead.run(REQUEST, _ -> "b");
                  });
          race.outcome(() -> a.result() + " " + b.result());
        },
        "ABORTED b",
        "a b");
  }

  @Test
  void theLeadersStageAgainstJoining() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, BulkheadBuilder::deduplicate);
          var work = new CompletableFuture<String>();
          CompletableFuture<String> leader = bulkhead.run(REQUEST, _ -> work);
          var joiner = new AtomicReference<CompletableFuture<String>>();
          race.thread(() -> work.complete("a"));
          race.thread(
              () ->
                  joiner.set(
                      bulkhead.run(
                          REQUEST, DEFAULTS, _ -> CompletableFuture.completedFuture("b"))));
          race.outcome(() -> leader.resultNow() + joiner.get().resultNow());
        },
        "aa",
        "ab");
  }
}
