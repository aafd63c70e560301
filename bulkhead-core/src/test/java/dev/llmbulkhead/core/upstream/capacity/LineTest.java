package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.rate.Nanos.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import org.junit.jupiter.api.Test;

class LineTest {
  /**
   * The calls in flight have a sum of squares of 34 about their mean, of which 28 go with the time.
   * Each adds 0.5 s, and the delays lie off that line by 0.5, 0, -0.3, -0.4, -0.3, 0 and 0.5 s,
   * whose squares sum to 0.84.
   */
  private final Line line =
      lineThrough(
          call(100, 6, 3.5),
          call(102, 9, 4.5),
          call(104, 10, 4.7),
          call(106, 10, 4.6),
          call(108, 10, 4.7),
          call(110, 11, 5.5),
          call(112, 14, 7.5));

  private static Timing call(long second, int inFlight, double delay) {
    return new Timing(second * SECOND, inFlight, delay, 0, 0);
  }

  private static Line lineThrough(Timing... calls) {
    return Line.through(List.of(calls), Samples.aMillisecondAToken());
  }

  @Test
  void itRunsFromTheFirstCallToTheLast() {
    assertThat(line.slope()).isCloseTo(0.5, within(1e-9));
    assertThat(line.rise()).isCloseTo(4, within(1e-9));
    assertThat(line.span()).isEqualTo(12);
  }

  @Test
  void theScatterIsAShareOfItsTop() {
    // A typical distance of 0.3464 s, under a top of 7 s.
    assertThat(line.scatter()).isCloseTo(0.0495, within(1e-4));
  }

  @Test
  void theCertaintyIsTheCorrelationInStandardErrors() {
    // The calls explain 8.5 of 9.34, so r is 0.954 and Fisher's z 1.874. Its error is 0.5.
    assertThat(line.certainty()).isCloseTo(3.748, within(0.001));
  }

  @Test
  void whatGrowsWithTheTimeIsNoEvidenceBesideIt() {
    // They explain 1.5 of the 2.34 that is left, so r is 0.801 and z 1.100.
    assertThat(line.certaintyBesideTime()).isCloseTo(2.201, within(0.001));
  }

  @Test
  void aCallWhoseOwnTokensTookLongPullsLess() {
    var countsHalf = new Timing(SECOND, 3, 4 + 4, 4_000, 0);
    // At its full weight the slope would be 1.5.
    assertThat(lineThrough(call(0, 1, 1), countsHalf, call(2, 2, 1)).slope())
        .isCloseTo(9.0 / 7, within(0.01));
  }

  @Test
  void callsWithAsManyInFlightSettleNothing() {
    Line flat = lineThrough(call(0, 8, 1), call(1, 8, 2), call(2, 8, 3), call(3, 8, 5));
    assertThat(flat.slope()).isNaN();
    assertThat(flat.certainty()).isNaN();
  }
}
