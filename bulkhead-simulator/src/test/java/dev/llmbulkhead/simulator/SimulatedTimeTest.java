package dev.llmbulkhead.simulator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SimulatedTimeTest {
  private final SimulatedTime time = new SimulatedTime();
  private final List<String> ran = new ArrayList<>();

  private Runnable note(String name) {
    return () -> ran.add(name + "@" + time.nanoTime());
  }

  @Test
  void tasksRunInOrderOfTimeThenOfSchedulingAndSeeTheirOwnInstant() {
    time.schedule(20, note("b"));
    time.schedule(20, note("c"));
    time.schedule(10, () -> time.schedule(5, note("a")));
    time.schedule(31, note("late"));

    time.advance(Duration.ofNanos(30));

    assertThat(ran).containsExactly("a@15", "b@20", "c@20");
    assertThat(time.nanoTime()).isEqualTo(30);
    assertThat(time.untilNextTask()).contains(Duration.ofNanos(1));
  }

  @Test
  void executeOnlyQueues() {
    time.execute(note("a"));
    assertThat(ran).isEmpty();
    time.runDue();
    assertThat(ran).containsExactly("a@0");
  }

  @Test
  void cancellingRemovesOnlyThatTask() {
    var first = time.schedule(10, note("a"));
    time.schedule(10, note("b"));
    first.close();
    first.close();
    assertThat(time.scheduled()).isEqualTo(1);
    time.advance(Duration.ofNanos(10));
    assertThat(ran).containsExactly("b@10");
  }

  @Test
  void hugeDelaysSaturate() {
    time.advance(Duration.ofSeconds(1));
    time.schedule(Long.MAX_VALUE, note("never"));
    time.advance(ChronoUnit.FOREVER.getDuration());
    assertThat(ran).isEmpty();
    assertThat(time.nanoTime()).isPositive();
  }

  @Test
  void aFailingTaskLeavesTheLaterOnesScheduled() {
    time.schedule(
        1,
        () -> {
          throw new IllegalStateException();
        });
    time.schedule(2, note("a"));
    assertThatIllegalStateException().isThrownBy(() -> time.advance(Duration.ofNanos(5)));
    time.advance(Duration.ofNanos(1));
    assertThat(ran).containsExactly("a@2");
  }
}
