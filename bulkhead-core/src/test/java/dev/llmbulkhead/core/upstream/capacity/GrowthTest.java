package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.upstream.capacity.Samples.pilingUp;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GrowthTest {
  private static boolean showsQueue(List<Timing> calls) {
    var growth = new Growth(new TokenTimes());
    calls.forEach(growth::add);
    return growth.showsQueue();
  }

  /** Returns ten calls whose delay grows by so much a call in each half. */
  private static List<Timing> bent(double secondsApart, double earlier, double later) {
    return pilingUp(10, 1, secondsApart, i -> 20 + (i - 4.5) * (i < 5 ? earlier : later));
  }

  @Test
  void itTakesTenCallsToShowAQueue() {
    assertThat(showsQueue(Samples.queue())).isTrue();
    assertThat(showsQueue(Samples.queue().subList(0, 9))).isFalse();
  }

  @Test
  void theOrderOfTheAnswersDoesNotMatter() {
    assertThat(showsQueue(Samples.queue().reversed())).isTrue();
  }

  @Test
  void aQueueShowsAfterAnyNumberOfPromptCalls() {
    var growth = new Growth(new TokenTimes());
    for (int i = 1_000; i > 0; i--) {
      growth.add(new Timing(-i, 1, 0.5, 0, 0));
    }
    assertThat(growth.showsQueue()).isFalse();
    Samples.queue().forEach(growth::add);
    assertThat(growth.showsQueue()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"0.45, true", "0.35, false"})
  void aDelayThatFollowsTheTimeMustGainOverTwoFifthsOfASecondEachSecond(
      double gain, boolean queue) {
    assertThat(showsQueue(pilingUp(10, 1, 2, i -> 3 + 2 * i * gain))).isEqualTo(queue);
  }

  @Test
  void aGentleRiseIsAQueueIfItFollowsTheCallsAndNotTheTime() {
    assertThat(showsQueue(pilingUp(10, 1, 10, i -> 3 + 0.2 * (2 * i + i % 2)))).isTrue();
    assertThat(showsQueue(pilingUp(10, 1, 10, i -> 3 + 0.2 * (2 * i)))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"10, 0.19, true", "10, 0.16, false", "12, 0.16, true"})
  void eachHalfOfARunMustRiseBySevenTenthsOfASecond(int calls, double each, boolean queue) {
    assertThat(showsQueue(pilingUp(calls, 1, 0.1, i -> 3 + i * each))).isEqualTo(queue);
  }

  @ParameterizedTest
  @CsvSource({"0.6, 2, true", "0.4, 2, false", "2, 0.6, true", "2, 0.4, false"})
  void eachHalfMustHaveTwoFifthsOfTheWholeSlope(double earlier, double later, boolean queue) {
    assertThat(showsQueue(bent(0.1, earlier, later))).isEqualTo(queue);
  }

  @Test
  void aRiseThatIsLevellingOffIsNoQueue() {
    assertThat(showsQueue(bent(1, 0.7, 0.35))).isFalse();
    assertThat(showsQueue(bent(1, 0.35, 0.7))).isTrue();
  }

  @Test
  void aStepInTheLatencyIsNoQueue() {
    for (int calls = 21; calls <= 40; calls++) {
      assertThat(showsQueue(pilingUp(calls, 1, 0.1, i -> i < 20 ? 1 : 8))).isFalse();
    }
  }

  @ParameterizedTest
  @CsvSource({"0.2, true", "0.4, false"})
  void delaysThatScatterWidelyAreNoQueue(double share, boolean queue) {
    var growth = new Growth(new TokenTimes());
    for (int i = 0; i < 100; i++) {
      double delay = i * (i % 4 < 2 ? 1 + share : 1 - share);
      growth.add(new Timing(i, 1 + i / 2, delay, 0, 0));
    }
    assertThat(growth.showsQueue()).isEqualTo(queue);
  }

  @ParameterizedTest
  @CsvSource({"19, false", "20, true"})
  void from64InFlightEverySecondCallIsKept(int calls, boolean queue) {
    assertThat(showsQueue(pilingUp(calls, 64, 1, i -> 3 + i))).isEqualTo(queue);
  }
}
