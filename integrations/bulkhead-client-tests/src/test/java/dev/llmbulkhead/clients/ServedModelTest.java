package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.simulator.Reply;
import org.junit.jupiter.api.Test;

/** A reply's model reaches the estimator. */
class ServedModelTest extends Scenario {
  ServedModelTest() {
    super(Clients.JDK);
  }

  @Test
  void aReplyNamesTheModelEvenWithoutFeedback() throws Exception {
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
