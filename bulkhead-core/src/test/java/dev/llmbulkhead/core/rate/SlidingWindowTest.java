package dev.llmbulkhead.core.rate;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** A window of 100 in any 102,400 ns, in which charges within 100 ns share an entry. */
class SlidingWindowTest {
  private static final long SPAN = 102_400;

  private final SlidingWindow window = new SlidingWindow(100, SPAN);

  private void charge(double amount, long now) {
    window.book(amount, now, now);
  }

  @Test
  void eachChargeComesBackWholeASpanAfterTheLastThatSharesItsEntry() {
    charge(10, 1_000);
    charge(20, 1_100);
    charge(30, 1_101);

    assertThat(window.waitFor(70, 2_000)).isEqualTo(SPAN - 900);
    assertThat(window.waitFor(71, 2_000)).isEqualTo(SPAN - 899);
    assertThat(window.available(SPAN + 1_099)).isEqualTo(40);
    assertThat(window.available(SPAN + 1_100)).isEqualTo(70);
  }

  @Test
  void aRefundComesOffItsOwnChargeOnlyWhileThatCounts() {
    charge(30, 1_000);
    charge(40, 5_000);
    window.book(-50, 1_000, 6_000);
    assertThat(window.available(6_000)).isEqualTo(60);

    window.book(-5, 3_000, 6_000);
    window.book(-5, 500, 6_000);
    assertThat(window.available(SPAN + 1_000)).isEqualTo(60);
  }

  @Test
  void raisingItForgivesTheOldestChargesFirst() {
    charge(30, 1_000);
    charge(40, 5_000);
    charge(20, 9_000);

    window.raiseTo(50, 9_000);
    window.raiseTo(20, 9_000);

    assertThat(window.available(SPAN + 1_000)).isEqualTo(50);
    assertThat(window.available(SPAN + 5_000)).isEqualTo(80);
  }

  @Test
  void anEmptyWindowLetsNothingThrough() {
    assertThat(window.amount()).isEqualTo(100);
    assertThat(new SlidingWindow(0, SPAN).waitFor(0, 0)).isEqualTo(Nanos.FOREVER);
  }
}
