package dev.llmbulkhead;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.batch.ItemOutcome;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What is printed ends up in logs. */
class ToStringTest {
  private static final String SECRET = "the launch code is 0000";

  @Test
  void anItemsOutcomeShowsNoText() {
    assertThat(new ItemOutcome.Succeeded<>(3, SECRET, SECRET)).hasToString("Succeeded[index=3]");
    assertThat(new ItemOutcome.Failed<>(4, SECRET, new IOException(SECRET)))
        .hasToString("Failed[index=4, exception=java.io.IOException]");
  }

  @Test
  void optionsShowWhatWasSetButNotWhoCalls() {
    CallOptions who =
        CallOptions.defaults().withTenant(SECRET).withDedupScope(SECRET).withUpstream(SECRET);
    assertThat(who).hasToString("CallOptions[priority=NORMAL]");
    assertThat(who.withClass("chat").withMode(Mode.OBSERVE).withoutDedup())
        .hasToString("CallOptions[priority=NORMAL, class=chat, mode=OBSERVE, withoutDedup]");
  }
}
