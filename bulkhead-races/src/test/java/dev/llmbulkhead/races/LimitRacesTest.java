package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.GrantRacesTest.countedOnce;
import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.SECOND;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.races.Race.Racer;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** A change of limits against everything else. */
class LimitRacesTest {
  @Test
  void newRoomAgainstTimeoutAndClose() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.maxQueue(1).queueTimeout(SECOND));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          var waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          Limits wider = bulkhead.limits().nextRevision().withMaxConcurrent(2);
          race.thread(() -> bulkhead.applyLimits(wider));
          race.thread(() -> race.time.advance(SECOND));
          race.thread(bulkhead::close);
          race.outcome(
              () -> {
                holder.release();
                return countedOnce(bulkhead, settle(waiter.resultNow()));
              });
        },
        "granted",
        "TIMEOUT",
        "SHUTDOWN");
  }

  @Test
  void newRoomAgainstArrivalAndInterrupt() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(0, b -> b.fairQueue(1));
          Limits open = bulkhead.limits().nextRevision().withMaxConcurrent(1);
          Racer waiter = race.call(() -> bulkhead.run(REQUEST, call -> "at " + call.revision()));
          race.thread(() -> bulkhead.applyLimits(open));
          race.thread(waiter::interrupt);
          race.outcome(waiter::result);
        },
        "at 1",
        "ABORTED");
  }

  @Test
  void aSmallerBudgetAgainstReportReleaseAndDrain() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(2, b -> b.fairQueue(1).tokenBudget(200));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          var waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS).thenApply(Race::settle);
          race.thread(
              () -> {
                holder.reportProgress(TokenUsage.of(100, 10), 40, 0);
                holder.release();
                race.time.runDue();
              });
          Racer drain =
              race.call(
                  () -> {
                    bulkhead.setBudget(149);
                    return bulkhead.drain(SECOND).drained();
                  });
          race.outcome(() -> drain.result() + " " + countedOnce(bulkhead, waiter.resultNow()));
        },
        "true granted",
        "true BUDGET_LIMIT");
  }

  @Test
  void theKillSwitchAgainstLeaderAndFollower() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.deduplicate());
          Limits off = bulkhead.limits().nextRevision().withMaxConcurrent(0);
          Racer a = race.call(() -> bulkhead.run(REQUEST, _ -> "a"));
          Racer b =
              race.call(
                  () -> {
                    bulkhead.applyLimits(off);
                    return bulkhead.run(REQUEST, _ -> "b");
                  });
          race.outcome(() -> a.result() + " " + b.result());
        },
        "a a",
        "a CONCURRENCY_LIMIT",
        "CONCURRENCY_LIMIT CONCURRENCY_LIMIT");
  }

  @Test
  void oneChangeAgainstAnother() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b);
          var revisions = new CopyOnWriteArrayList<Long>();
          bulkhead.subscribe(
              BulkheadEvent.Reconfigured.class, event -> revisions.add(event.current().revision()));
          Limits wider = bulkhead.limits().nextRevision().withMaxConcurrent(2);
          Racer apply = race.call(() -> bulkhead.applyLimits(wider));
          race.thread(() -> bulkhead.setBudget(500));
          race.outcome(
              () ->
                  "%s: %d slots, %d tokens, %s"
                      .formatted(
                          apply.result(),
                          bulkhead.limits().maxConcurrent(),
                          bulkhead.limits().tokenBudget().orElseThrow(),
                          revisions));
        },
        "true: 2 slots, 500 tokens, [1, 2]",
        "false: 1 slots, 500 tokens, [1]");
  }
}
