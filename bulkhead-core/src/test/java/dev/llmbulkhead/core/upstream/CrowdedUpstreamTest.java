package dev.llmbulkhead.core.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.quota.Feedback;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A provider that is overloaded by more than five calls at once. */
class CrowdedUpstreamTest {
  private static final CallOptions CALL = Rig.sized(1, 1).withUpstream("one");

  @Test
  void aCallWaitsForAnEndWhileTheLearnedNumberAreInFlight() {
    Rig rig = Rig.with(builder -> builder.fairQueue(10));
    var provider = new Provider(rig);
    var ends = new ArrayDeque<Long>();
    provider.script =
        _ -> {
          long now = rig.time.elapsed().toMillis();
          ends.removeIf(end -> end <= now);
          return ends.size() < 5 && ends.add(now + 2_000)
              ? List.of()
              : List.of(Feedback.overloaded());
        };
    provider.load(CALL, 8, 60);
    rig.pass(10);

    List<CompletableFuture<Admission>> calls =
        Stream.generate(() -> rig.enqueue(CALL)).limit(10).toList();
    rig.pass(30);

    // The cap is five, or six while one more is being tried.
    assertThat(calls.stream().filter(CompletableFuture::isDone).count()).isBetween(5L, 6L);
  }
}
