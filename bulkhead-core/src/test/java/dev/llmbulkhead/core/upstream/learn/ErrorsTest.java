package dev.llmbulkhead.core.upstream.learn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ErrorsTest {
  private final Errors errors = new Errors();

  /** Sends calls of which every {@code nth} fails, and ends the stretch with a surge. */
  private boolean isFutileAfter(int calls, int nth, boolean slowed) {
    IntStream.range(0, calls).forEach(i -> errors.count(i % nth == 0));
    return errors.isSlowingFutile(slowed, false);
  }

  private void usually(int nth, boolean below) {
    for (int i = 0; i < 2_000; i++) {
      errors.isSurgingAfter(i % nth == 0, below);
    }
    errors.reset();
  }

  private int errorsToASurge() {
    return IntStream.range(1, 100)
        .filter(_ -> errors.isSurgingAfter(true, false))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void whereErrorsAreUnknownTwoInARowAreASurge() {
    assertThat(errors.areCalm()).isTrue();
    assertThat(errorsToASurge()).isEqualTo(2);
    assertThat(errors.areCalm()).isFalse();
    assertThat(errors.areRare()).isTrue();
    assertThat(errors.surgeCost()).isEqualTo(1);

    errors.reset();
    assertThat(errors.areCalm()).isTrue();
  }

  @Test
  void errorsBelowAMeasuredRateAreUsualAndMakeASurgeNeedMore() {
    usually(5, true);

    assertThat(errors.shareAtPace()).isCloseTo(0.2, within(0.01));
    assertThat(errors.areRare()).isFalse();
    assertThat(errors.surgeCost()).isLessThan(0.01);
    assertThat(errorsToASurge()).isBetween(6, 8);
  }

  @Test
  void errorsAfterWhichThingsCalmDownWereUsualOnes() {
    usually(100, false);

    assertThat(errors.surgeCost()).isEqualTo(1);
    assertThat(errorsToASurge()).isGreaterThan(2);
  }

  @Test
  void theErrorsOfASurgeDoNotBecomeUsual() {
    for (int surge = 0; surge < 20; surge++) {
      assertThat(errorsToASurge()).isEqualTo(2);
      errors.reset();
      errors.isSurgingAfter(false, false);
    }
  }

  @Test
  void slowingDownIsFutileOnceItHasTwiceLeftTheShareAsItWas() {
    assertThat(isFutileAfter(200, 10, false)).isFalse();
    assertThat(errors.lastShare()).isCloseTo(0.1, within(0.015));
    assertThat(errors.isInDoubt()).isFalse();
    assertThat(isFutileAfter(200, 10, true)).isFalse();
    assertThat(errors.isInDoubt()).isTrue();

    assertThat(isFutileAfter(200, 10, true)).isTrue();

    assertThat(errors.isInDoubt()).isFalse();
    assertThat(errors.areRare()).as("that share is now usual").isFalse();
  }

  @Test
  void itIsNotInDoubtIfErrorsFellOrLeaptOrAreFewOrWeDidNotSlowDown() {
    isFutileAfter(200, 5, false);
    for (int nth : new int[] {12, 2, 100, 100}) {
      isFutileAfter(200, nth, true);
      assertThat(errors.isInDoubt()).as("at one in %s", nth).isFalse();
    }
    isFutileAfter(200, 10, false);
    isFutileAfter(200, 10, false);
    assertThat(errors.isInDoubt()).isFalse();
  }

  @Test
  void aCountStartsFromWhatIsPresumedAndForgetsOldCalls() {
    var count = new ErrorCount();
    assertThat(count.share(0.3)).isCloseTo(0.3, within(1e-9));
    IntStream.range(0, 3_000).forEach(_ -> count.add(true));
    assertThat(count.share(0)).isBetween(0.95, 1.0);
    IntStream.range(0, 3_000).forEach(_ -> count.add(false));
    assertThat(count.share(0)).isLessThan(0.01);
  }

  @Test
  void fewErrorsBelowAMeasuredRateBoundWhatIsTakenForUsual() {
    for (int i = 0; i < 2_000; i++) {
      errors.isSurgingAfter(false, true);
    }
    usually(100, false);
    usually(40, false);

    assertThat(errorsToASurge()).isLessThanOrEqualTo(4);
    assertThat(errors.surgeCost()).isEqualTo(1);
  }

  @Test
  void errorsAreNoLongerTakenForUsualWhenCycleAfterCycleEndsPastTheMeasuredRate() {
    for (int i = 0; i < 200; i++) {
      errors.isSurgingAfter(i % 5 == 0, true);
    }
    List.of(true, true, false, true, true).forEach(errors::surged);
    assertThat(errors.surgeCost()).isLessThan(0.01);

    errors.surged(true);

    assertThat(errors.surgeCost()).isEqualTo(1);
  }

  @Test
  void aShareThatSlowingDownLeftAsItWasOutweighsALongCleanHistory() {
    IntStream.range(0, 2_000).forEach(_ -> errors.isSurgingAfter(false, true));
    for (int stretch = 0; stretch < 3; stretch++) {
      isFutileAfter(200, 2, stretch > 0);
    }

    assertThat(errors.shareAtPace()).isBetween(1 / 3.0, 0.5);
  }

  @Test
  void anyShareOfErrorsBelowAMeasuredRateIsUsual() {
    assertThat(errors.noneAreUsual()).isTrue();
    usually(2, true);

    assertThat(errors.noneAreUsual()).isFalse();
    assertThat(errors.shareAtPace()).isCloseTo(0.5, within(0.02));
  }

  @Test
  void aShareThatWasDoubtedDoesNotBoundTheNext() {
    usually(10, true);
    List.of(true, true, true).forEach(errors::surged);
    IntStream.range(0, 50).forEach(i -> errors.isSurgingAfter(i % 2 == 0, true));

    assertThat(errors.shareAtPace()).isBetween(0.35, 0.5);
  }

  @Test
  void onlyTheStretchesThatWereInVainBecomeUsual() {
    isFutileAfter(200, 1, false);
    for (int stretch = 0; stretch < 3; stretch++) {
      isFutileAfter(200, 4, stretch > 0);
    }

    assertThat(errors.shareAtPace()).isCloseTo(0.25, within(0.02));
  }
}
