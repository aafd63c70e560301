package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.core.FairTraffic.Job;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The room of a deployment is kept for the waiter that has been first in line the longest. */
class KeptRoomTest {
  private static final CallOptions EAST = DEFAULTS.withDeployments(Set.of("east"));
  private static final CallOptions WEST = DEFAULTS.withDeployments(Set.of("west"));

  /** Another route, on which only the east has any room. */
  private static final CallOptions EAST_OR_SHUT = DEFAULTS.withDeployments(Set.of("east", "shut"));

  private static FairTraffic traffic(int slots, Deployment east) {
    return new FairTraffic(
        slots,
        b ->
            b.deployment("east", east)
                .deployment("west", Deployment.of().withMaxConcurrent(1))
                .deployment("shut", Deployment.of().withMaxConcurrent(0)));
  }

  @Test
  void aLargeCallGetsItsTurnBetweenTheSmallOnesOfARouteThatWaitedFirst() {
    FairTraffic traffic = traffic(10, Deployment.of(Quota.settled().tokensPerMinute(600)));
    Job first = traffic.send(EAST, 600);
    List<Job> small = traffic.send(2, EAST, 100);
    Job large = traffic.send(EAST_OR_SHUT, 500);

    traffic.time.advance(Duration.ofSeconds(70));

    assertThat(traffic.started).containsExactly(first, small.getFirst(), large, small.getLast());
  }

  @Test
  void noRoomStaysKeptForAWaiterThatHasLeft() {
    FairTraffic traffic = traffic(10, Deployment.of().withMaxConcurrent(1));
    Job running = traffic.send(EAST, 1);
    traffic.send(WEST, 1);
    Job leaving = traffic.send(EAST, 1);
    Job staying = traffic.send(WEST, 1);

    leaving.cancel();
    staying.cancel();
    running.finish();

    assertThat(traffic.send(EAST, 1).isRunning()).isTrue();
  }

  @Test
  void aCallThatKeptRoomHasJustHeldHoldsUpNoOther() {
    FairTraffic traffic = traffic(0, Deployment.of(Quota.settled().tokensPerMinute(1_000)));
    List<Job> large = traffic.send(2, EAST.withTenant("t"), 600);
    traffic.send(EAST_OR_SHUT.withTenant("t"), 100);
    Job elsewhere = traffic.send(WEST.withTenant("t"), 100);

    traffic.change(limits -> limits.withMaxConcurrent(10));

    assertThat(traffic.running).containsExactly(large.getFirst(), elsewhere);
  }
}
