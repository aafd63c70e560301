package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import org.junit.jupiter.api.Test;

/** The same waits with a store that answers later, and what only such a store can do. */
class RemoteAllowanceTest extends AllowanceWaitTest {
  @Override
  UsageStore newStore() {
    return new RemoteStore(time::execute);
  }

  private final RemoteStore remote = (RemoteStore) store;
  private final LlmBulkhead bulkhead =
      builder(2).tenantSpend(SpendLimit.perDay(money("1"))).fairQueue(100).build();

  @Test
  void aStoresErrorLetsNothingThrough() {
    Permit running = permit(ask(bulkhead, ACME, 900, 0));
    var waiting = ask(bulkhead, ACME, 900, 0);
    remote.down = true;

    Rejection refusal = refusal(ask(bulkhead, tenant("b"), 1, 0));
    running.release(TokenUsage.of(50, 0));

    assertThat(refusal.constraint()).contains(Constraint.USAGE_OUTAGE);
    assertThat(refusal.message()).contains("the usage store cannot be reached");
    assertThat(refusal(waiting).constraint()).contains(Constraint.USAGE_OUTAGE);
    query(
        () ->
            assertThatIllegalStateException()
                .isThrownBy(() -> bulkhead.usage().balances(Account.tenant("acme"))));
    remote.down = false;
    use(bulkhead, ACME, 950);
    assertIdle(bulkhead);
  }

  @Test
  void aHoldThatComesAfterItsCallerLeftIsGivenBack() {
    var gone = bulkhead.acquireAsync(REQUEST, needing(ACME, 900, 0));

    gone.cancel(true);
    time.runDue();

    assertThat(balance(bulkhead, "acme").left()).isEqualTo("1");
    assertIdle(bulkhead);
  }

  @Test
  void aCallAndItsFirstAttemptAskOnce() {
    Permit call = permit(ask(bulkhead, ACME, 100, 0));

    permit(ask(bulkhead, ACME.within(call), 105, 0)).release(TokenUsage.of(100, 0));
    call.close();

    assertThat(remote.holds).hasValue(1);
    assertThat(balance(bulkhead, "acme").used()).isEqualTo("0.1");
  }

  @Test
  void manyWaitersOfOneTenantAskAboutOnceASecond() {
    permit(ask(bulkhead, ACME, 900, 0));
    for (int i = 0; i < 50; i++) {
      var _ = ask(bulkhead, ACME, 900, 0);
    }

    time.advance(ofMinutes(1));

    assertThat(remote.holds.get()).isBetween(50, 70);
  }
}
