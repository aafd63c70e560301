package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.SECOND;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.races.Race.Racer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A grant against every other way that a wait can end. Exactly one of them wins. */
class GrantRacesTest {
  @Test
  void grantAgainstTimeout() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.maxQueue(1).queueTimeout(SECOND));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          CompletableFuture<Admission> waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          race.thread(holder::release);
          race.thread(() -> race.time.advance(SECOND));
          race.outcome(() -> countedOnce(bulkhead, settle(waiter.resultNow())));
        },
        "granted",
        "TIMEOUT");
  }

  @Test
  void grantAgainstTheArmingOfTheTimeout() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.fairQueue(1).queueTimeout(SECOND));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          Racer waiter = race.call(() -> settle(bulkhead.acquire(REQUEST)));
          race.thread(holder::release);
          race.outcome(() -> countedOnce(bulkhead, waiter.result()));
        },
        "granted");
  }

  @Test
  void grantAgainstInterrupt() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.maxQueue(1));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          Racer waiter = race.call(() -> bulkhead.run(REQUEST, _ -> "granted"));
          race.thread(
              () -> {
                waiter.interrupt();
                holder.release();
              });
          race.outcome(() -> countedOnce(bulkhead, waiter.result()));
        },
        "granted",
        "ABORTED");
  }

  @Test
  void grantAgainstClose() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.fairQueue(1));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          Racer waiter = race.call(() -> bulkhead.run(REQUEST, _ -> "granted"));
          race.thread(holder::release);
          race.thread(bulkhead::close);
          race.outcome(() -> countedOnce(bulkhead, waiter.result()));
        },
        "granted",
        "SHUTDOWN");
  }

  @Test
  void grantAgainstCancel() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.maxQueue(1));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          CompletableFuture<Admission> waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          race.thread(
              () -> {
                holder.release();
                race.time.runDue();
              });
          race.thread(() -> waiter.cancel(false));
          race.outcome(
              () ->
                  waiter.isCancelled()
                      ? "cancelled, " + bulkhead.stats().counters().admitted() + " admitted"
                      : settle(waiter.resultNow()));
        },
        "granted",
        "cancelled, 1 admitted",
        "cancelled, 2 admitted");
  }

  @Test
  void theStartOfAnAsyncCallAgainstTheCancelOfItsLastStage() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.maxQueue(1));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          var reply = new CompletableFuture<String>();
          CompletableFuture<Integer> last =
              bulkhead.runAsync(REQUEST, _ -> reply).thenApply(String::length);
          holder.release();
          race.thread(race.time::runDue);
          race.thread(() -> last.cancel(false));
          race.outcome(
              () -> {
                String outcome =
                    (reply.getNumberOfDependents() > 0 ? "sent, " : "unsent, ")
                        + bulkhead.stats().inFlight()
                        + " in flight";
                reply.complete("done");
                return outcome;
              });
        },
        "sent, 1 in flight",
        "unsent, 0 in flight");
  }

  /** Checks the counters of a race between one holder and one waiter. */
  static String countedOnce(LlmBulkhead bulkhead, String outcome) {
    Counters counters = bulkhead.stats().counters();
    boolean granted = outcome.equals("granted");
    assertThat(counters.admitted()).isEqualTo(granted ? 2 : 1);
    assertThat(counters.rejected()).isEqualTo(granted ? 0 : 1);
    return outcome;
  }
}
