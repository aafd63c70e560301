package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.races.Race.Racer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The gate's answers against what happens to a call meanwhile. Its slot always comes back. */
class GateRacesTest {
  private static LlmBulkhead sharing(Race race, OneSlotGate gate) {
    return race.bulkhead(1, b -> b.name("race").maxQueue(1).shareLimits(gate));
  }

  private static String leftFree(OneSlotGate gate, String outcome) {
    assertThat(gate.taken).as("the shared slot is taken").isFalse();
    return outcome;
  }

  @Test
  void confirmationAgainstClose() {
    explore(
        race -> {
          var gate = new OneSlotGate(race.time::execute);
          LlmBulkhead bulkhead = sharing(race, gate);
          CompletableFuture<Admission> asking = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          race.thread(race.time::runDue);
          race.thread(bulkhead::close);
          race.outcome(() -> leftFree(gate, settle(asking.resultNow())));
        },
        "granted",
        "SHUTDOWN");
  }

  @Test
  void denialAgainstTheCallToRetry() {
    explore(
        race -> {
          var gate = new OneSlotGate(race.time::execute);
          gate.taken.set(true);
          CompletableFuture<Admission> denied = sharing(race, gate).acquireAsync(REQUEST, DEFAULTS);
          race.thread(race.time::runDue);
          race.thread(gate::freeElsewhere);
          race.outcome(() -> leftFree(gate, settle(denied.resultNow())));
        },
        "granted");
  }

  @Test
  void aReleaseReachesTheGateBeforeTheCallThatTakesItsPlace() {
    explore(
        race -> {
          var gate = new OneSlotGate(Runnable::run);
          LlmBulkhead bulkhead = sharing(race, gate);
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          race.thread(holder::release);
          Racer next = race.call(() -> settle(bulkhead.acquire(REQUEST)));
          race.outcome(() -> leftFree(gate, next.result() + ", denials: " + gate.denials));
        },
        "granted, denials: 0");
  }
}
