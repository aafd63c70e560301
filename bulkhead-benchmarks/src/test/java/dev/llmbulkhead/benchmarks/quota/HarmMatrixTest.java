package dev.llmbulkhead.benchmarks.quota;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every cell of the harm matrix, on a shorter load. */
class HarmMatrixTest {
  static List<Named<Trouble>> troubles() {
    return Trouble.all().stream().map(trouble -> Named.of(trouble.name(), trouble)).toList();
  }

  @ParameterizedTest
  @MethodSource("troubles")
  void aBulkheadServesAboutWhatABareClientDoesAndRecovers(Trouble trouble) {
    for (int together : new int[] {1, 10}) {
      new HarmTrial(trouble, 4, together, 5, 1)
          .run()
          .forEach(
              (setUp, result) -> {
                assertThat(result.served())
                    .as("served, %s", setUp)
                    .isGreaterThanOrEqualTo(trouble.least());
                assertThat(result.recovered()).as("recovered, %s", setUp).isTrue();
              });
    }
  }
}
