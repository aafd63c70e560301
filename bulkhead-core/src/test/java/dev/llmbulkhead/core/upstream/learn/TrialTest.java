package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TrialTest {
  private final Trial trial = new Trial();

  /** Fails calls until the guess is upheld, and returns for how many seconds it then is. */
  private int termFrom(int second) {
    assertThat(IntStream.range(0, 20).anyMatch(_ -> trial.count(true, 0.1, at(second)))).isTrue();
    assertThat(trial.count(true, 0.1, at(second))).as("upheld again while it is").isFalse();
    return (int) IntStream.range(0, 4_000).filter(i -> trial.isUpheld(at(second + i))).count();
  }

  @Test
  void aGuessThatIsUpheldAgainAtOnceIsUpheldForLongerUpToHalfAnHour() {
    int first = termFrom(0);
    int second = termFrom(first);
    int third = termFrom(first + second);
    int fourth = termFrom(first + second + third);

    assertThat(first).isBetween(10, 60);
    assertThat(second).isStrictlyBetween(first, third);
    assertThat(fourth).isEqualTo(1_800);
    assertThat(termFrom(10_000)).as("after a quiet spell").isEqualTo(first);
  }

  @Test
  void errorsAtTheUsualShareUpholdNothing() {
    assertThat(IntStream.range(0, 2_000)).noneMatch(i -> trial.count(i % 10 == 0, 0.1, at(i)));
  }

  @Test
  void aDismissalEndsTheTermAndForgetsTheEvidence() {
    termFrom(0);
    trial.dismiss();

    assertThat(trial.isUpheld(at(1))).isFalse();
    assertThat(trial.count(true, 0.1, at(1))).isFalse();
  }

  @Test
  void otherEvidenceUpholdsItBeyondItsOwnReach() {
    trial.uphold(at(100));

    assertThat(trial.isUpheld(at(110))).isTrue();
    assertThat(trial.isUpheld(at(200))).isFalse();
  }
}
