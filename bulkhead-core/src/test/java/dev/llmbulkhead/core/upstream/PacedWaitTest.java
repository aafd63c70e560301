package dev.llmbulkhead.core.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A call that stays silent for long enough counts as served, which can let a waiter go. */
class PacedWaitTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void noWaiterSleepsPastTheMomentThatItMayGo(int seed) {
    var random = new Random(seed);
    Rig rig = Rig.waitingAndLearning();
    var waiters = new ArrayDeque<CompletableFuture<Admission>>();

    for (int step = 0; step < 2_000; step++) {
      if (waiters.size() < 3) {
        waiters.add(rig.enqueue(Rig.sized(10, 10)));
      }
      while (!waiters.isEmpty() && waiters.peek().isDone()) {
        Permit permit = waiters.remove().resultNow().orElseThrow();
        if (random.nextInt(3) == 0) {
          var _ =
              rig.time.schedule(
                  Duration.ofMillis(400), () -> permit.feedback(Feedback.throttled()));
        }
        var _ = rig.time.schedule(Duration.ofSeconds(3), permit::release);
      }
      rig.pass(0.01);

      // The same limits again make the bulkhead look at its queue.
      int asleep = rig.bulkhead.stats().pending();
      rig.bulkhead.applyLimits(rig.bulkhead.limits().nextRevision());
      assertThat(rig.bulkhead.stats().pending()).as("waiters at step %s", step).isEqualTo(asleep);
    }
  }
}
