package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.rate.Nanos;
import org.junit.jupiter.api.Test;

/** Resets of a limit of 600 a minute, each of which may be a second out. */
class WindowTest {
  private static Window hear(Window window, double sent, double now, long remaining, double reset) {
    window.read(
        new Reading(TOKENS, 600, remaining, Sends.lasting(reset), -1),
        Nanos.MINUTE,
        at(sent),
        at(now));
    return window;
  }

  private static Window endingAt60(boolean presumedFixed) {
    return hear(new Window(presumedFixed), 10, 10, 500, 50);
  }

  @Test
  void itIsFixedOnceABucketsResetWouldHaveMovedFarMoreThanRoundingCanHide() {
    assertThat(hear(endingAt60(false), 20, 20, 420, 40).isFixed()).isFalse();
    assertThat(hear(endingAt60(false), 20, 20, 419, 40).isFixed()).isTrue();
    assertThat(hear(endingAt60(false), 20, 21, 419, 40).isFixed()).as("from a slow call").isFalse();
  }

  @Test
  void itIsABucketIfItsEndMovesOnBeforeItHasCome() {
    assertThat(hear(endingAt60(true), 20, 20, 400, 42).isFixed()).isTrue();
    assertThat(hear(endingAt60(true), 20, 20, 400, 38).isFixed()).isTrue();
    assertThat(hear(endingAt60(true), 20, 20, 400, 42.1).isFixed()).isFalse();
    assertThat(hear(endingAt60(true), 58, 58, 590, 62).isFixed()).as("the next window").isTrue();
  }

  @Test
  void withoutAResetOrARemainderItIsNotTimed() {
    assertThat(hear(new Window(true), 10, 10, 500, -1).isFixed()).isFalse();
    assertThat(hear(new Window(true), 10, 10, -1, 50).isFixed()).isFalse();
    assertThat(hear(new Window(true), 10, 10, 0, 0).isFixed()).isTrue();
  }

  @Test
  void eachReplyNarrowsItsEnd() {
    Window window = endingAt60(true);
    assertThat(window.timeLeft(at(30))).isEqualTo(Sends.lasting(31));
    assertThat(hear(window, 20, 20, 400, 39.5).timeLeft(at(30))).isEqualTo(Sends.lasting(30.5));
    assertThat(hear(window, 20, 20, 400, 38).timeLeft(at(30))).isEqualTo(Sends.lasting(29));
  }

  @Test
  void itRollsOverAtItsEndAndKeepsItsPhaseThroughIdleWindows() {
    Window window = endingAt60(true);
    assertThat(window.rollsOver(at(60.9))).isFalse();
    assertThat(window.hasEndedSince(at(10))).isFalse();
    assertThat(window.rollsOver(at(61))).isTrue();
    assertThat(window.rollsOver(at(62))).isFalse();

    assertThat(window.rollsOver(at(250))).isTrue();
    assertThat(window.timeLeft(at(250))).isEqualTo(Sends.lasting(51));
    assertThat(window.hasEndedSince(at(240))).isTrue();
    assertThat(window.hasEndedSince(at(241))).isFalse();
    assertThat(hear(window, 250, 250, 500, 70).isFixed()).as("an end that moved on").isFalse();
  }

  @Test
  void theResetOfAShortPeriodIsRoundedMoreFinely() {
    var window = new Window(true);
    window.read(new Reading(TOKENS, 600, 5, Nanos.SECOND, -1), 6 * Nanos.SECOND, at(0), at(0));

    assertThat(window.timeLeft(at(0))).isEqualTo(Sends.lasting(1.1));
  }

  @Test
  void aResetThatOnlyJustAgreesIsOfTheSameWindow() {
    Window late = hear(endingAt60(true), 20, 20, 400, 42);
    Window early = hear(endingAt60(true), 20, 20, 400, 38);

    assertThat(late.timeLeft(at(30))).isEqualTo(Sends.lasting(31));
    assertThat(early.hasEndedSince(at(10))).isFalse();
  }
}
