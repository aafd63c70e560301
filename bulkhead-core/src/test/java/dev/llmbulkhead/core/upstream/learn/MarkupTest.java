package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.quota.Meter;
import org.junit.jupiter.api.Test;

/** What remainders of a limit of 100,000 say about the real charge for calls priced at 1,000. */
class MarkupTest {
  private final Sends sends = new Sends();
  private final Markup markup = new Markup();
  private Reading last;
  private Send before;
  private int second;

  private void hear(Meter meter, long remaining, double refill) {
    var reading = new Reading(meter, 100_000, remaining, -1, -1);
    Send send = sends.next(at(second++), 1_000);
    markup.observe(reading, send, last == null ? reading : last, before, refill);
    last = reading;
    before = send;
  }

  @Test
  void aChargeThatIsPlainlyLowerIsFollowedWithAMargin() {
    hear(TOKENS, 99_900, 0);

    assertThat(markup.isNone()).isFalse();
    assertThat(markup.of(1_000)).isCloseTo(120, within(0.01));
  }

  @Test
  void aSmallDifferenceIsPutDownToOurEstimates() {
    hear(TOKENS, 99_300, 0);

    assertThat(markup.isNone()).isTrue();
    assertThat(markup.of(1_000)).isEqualTo(1_000);
  }

  @Test
  void onABusyKeyTheFallBetweenRepliesShowsTheChargeOfAllCallsBetween() {
    for (int i = 0; i < 100; i++) {
      sends.next(at(second++), 1_000);
      hear(INPUT_TOKENS, 200L * (100 - i), 200);
    }

    assertThat(markup.of(1_000)).isCloseTo(240, within(1.0));
  }

  @Test
  void aKeyThatIsAlwaysEmptyOrAlwaysFullSaysNothingIsChargedButIsNotTakenForFree() {
    for (int i = 0; i < 200; i++) {
      hear(TOKENS, 0, 0);
    }

    assertThat(markup.of(1_000)).isPositive().isLessThan(10);
  }

  @Test
  void aCallThatWasTurnedAwayShowsNothingAndNeitherDoesTheFallAcrossIt() {
    hear(TOKENS, 100_000, 0);
    markup.discard();
    assertThat(markup.isNone()).isTrue();

    hear(TOKENS, 50_000, 0);
    markup.discard();
    hear(TOKENS, 50_000, 0);
    assertThat(markup.isNone()).isTrue();
  }

  @Test
  void oneLargeFallByAnotherUserDoesNotUndoWhatWasLearned() {
    for (int i = 0; i < 50; i++) {
      hear(TOKENS, 99_900, 100);
    }
    hear(TOKENS, 10_000, 100);

    assertThat(markup.of(1_000)).isBetween(121.0, 700.0);
  }

  @Test
  void remaindersOfOutputOrRequestsSayNothingOfThePrice() {
    hear(OUTPUT_TOKENS, 100_000, 0);
    hear(REQUESTS, 100_000, 0);

    assertThat(markup.isNone()).isTrue();
  }

  @Test
  void noCallWasChargedMoreThanIsMissingFromTheLimit() {
    hear(TOKENS, 99_900, 0);
    hear(TOKENS, 99_900, 5_000);

    assertThat(markup.of(1_000)).isCloseTo(120, within(0.01));
  }
}
