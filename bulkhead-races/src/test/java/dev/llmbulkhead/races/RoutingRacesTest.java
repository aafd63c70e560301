package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Deployments and allowances against releases, changes of limits and timeouts. */
class RoutingRacesTest {
  private static final Deployment ONE_SLOT = Deployment.of().withMaxConcurrent(1);

  private static String where(Admission admission) {
    return admission instanceof Permit permit
        ? settle(permit) + " " + permit.deployment().orElseThrow()
        : settle(admission);
  }

  @Test
  void aReleaseAgainstTheRemovalOfItsDeployment() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(3, b -> b.fairQueue(1).deployment("east", ONE_SLOT));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          CompletableFuture<Admission> waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          Limits moved =
              bulkhead
                  .limits()
                  .nextRevision()
                  .withDeployment("west", ONE_SLOT)
                  .withoutDeployment("east");

          race.thread(holder::release);
          race.thread(() -> bulkhead.applyLimits(moved));

          race.outcome(
              () -> {
                race.time.runDue();
                return where(waiter.resultNow());
              });
        },
        "granted east",
        "granted west");
  }

  @Test
  void aRefundAgainstTheTimeoutOfACallThatWaitsForIt() {
    explore(
        race -> {
          Quota quota = Quota.settled().tokensPerMinute(200);
          LlmBulkhead bulkhead = race.bulkhead(2, b -> b.fairQueue(1).tenantQuota(quota));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          Duration brief = Duration.ofMillis(1);
          CompletableFuture<Admission> waiter =
              bulkhead.acquireAsync(REQUEST, DEFAULTS.withTimeout(brief));

          race.thread(() -> holder.release(TokenUsage.of(10, 0)));
          race.thread(() -> race.time.advance(brief));

          race.outcome(
              () -> {
                race.time.runDue();
                String verdict = settle(waiter.resultNow());
                Balance balance = bulkhead.usage().balances(Account.tenant("")).getFirst();
                return verdict + ", " + balance.used() + " used, " + balance.held() + " held";
              });
        },
        "granted, 160 used, 0 held",
        "TIMEOUT, 10 used, 0 held");
  }
}
