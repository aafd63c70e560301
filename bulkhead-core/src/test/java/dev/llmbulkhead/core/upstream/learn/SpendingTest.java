package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.shared.QuotaCost;
import java.util.List;
import org.junit.jupiter.api.Test;

class SpendingTest {
  private final Sends sends = new Sends();
  private final Spending spending = sends.spending;

  @Test
  void aCallIsSurelyAheadOnlyOfThoseSentWellAfterIt() {
    assertThat(List.of(0.0, 0.1, 0.3, 0.4, 0.5, 2.0))
        .map(time -> sends.next(at(time), 10).spent.surelyAhead().requests())
        .containsExactly(0L, 0L, 0L, 0L, 2L, 5L);
  }

  @Test
  void aCallThatWasTurnedAwayCountsAsARequestWithNoTokens() {
    spending.cancel(sends.next(at(0), 1));
    Send read = sends.next(at(1), 10);
    spending.cancel(read);
    spending.cancel(sends.next(at(2), 100));
    sends.next(at(3), 1_000);

    assertThat(spending.pricedSince(read, TOKENS)).isEqualTo(1_000);
    assertThat(spending.pricedSince(read, REQUESTS)).isEqualTo(2);
    assertThat(spending.pricedSince(null, TOKENS)).isEqualTo(1_000);
  }

  @Test
  void aMarkKeepsTheOutputHeldAndTheCorrectionsUpToIt() {
    var call = new QuotaCost(1, 50, 0, 50);
    spending.charge(call, at(0));
    spending.charge(call, at(0));
    spending.ended(call);
    spending.correct(price(-7));
    Spending.Mark mark = spending.charge(call, at(1));
    spending.correct(price(-20));

    assertThat(mark.heldOutput()).isEqualTo(100);
    assertThat(spending.correctedSince(mark, TOKENS)).isEqualTo(-20);
  }
}
