package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Permit;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What replies teach the default estimator, through each client. */
@ParameterizedClass
@EnumSource(Clients.class)
class LearnedEstimatesTest extends Scenario {
  LearnedEstimatesTest(Clients kind) {
    super(kind);
  }

  @Test
  void callsThatWaitedCorrectAnUnknownModel() throws Exception {
    use(slots(1).fairQueue(10));
    Ask costly = Ask.plain().with(Map.of("simulated-input-tokens", "90"));
    try (Permit _ = takeSlot()) {
      for (int waiting = 1; waiting <= 3; waiting++) {
        start(costly.streamed(waiting == 2));
        awaitPending(waiting);
      }
    }
    releases(4);

    ask(costly);

    releases(5);
    assertThat(estimates().getLast()).isEqualTo(2 * estimates().get(1));
  }
}
