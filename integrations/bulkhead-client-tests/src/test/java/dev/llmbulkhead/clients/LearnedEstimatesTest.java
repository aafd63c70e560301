package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.Reply;
import java.util.List;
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

  private List<Long> estimates() {
    return events(BulkheadEvent.Admitted.class).stream()
        .map(event -> event.call().reservation().input())
        .toList();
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

  @Test
  void aReplyNamesTheModelEvenWithoutFeedback() throws Exception {
    assumeTrue(kind == Clients.JDK);
    use(slots(1));
    client = open(HttpBulkhead.of(bulkhead).withoutFeedback(), "key", 0);
    provider.enqueue(
        Reply.status(200)
            .body("{\"model\":\"gpt-4o-2024-08-06\",\"usage\":{\"prompt_tokens\":8}}"));

    ask(Ask.plain());
    ask(Ask.plain());
    ask(Ask.plain().of("gpt-4o"));

    releases(3);
    assertThat(estimates().get(1)).isEqualTo(estimates().get(2)).isLessThan(estimates().get(0));
  }
}
