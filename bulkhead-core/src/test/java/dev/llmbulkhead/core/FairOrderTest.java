package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.QUEUE_LIMIT;
import static dev.llmbulkhead.core.FairTraffic.tenant;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The fine print of the fair order: ties, crowds, further attempts, and who gives way. */
class FairOrderTest {
  @Test
  void tenantsThatWereServedAlikeGoInOrderOfArrivalWhoeverLeaves() {
    var traffic = new FairTraffic(1, b -> b);
    var random = new Random(1);

    // The second crowd meets a queue that has grown and shrunk again.
    for (int crowd = 0; crowd < 2; crowd++) {
      traffic.send(tenant("holder"), 10);
      var expected = new ArrayList<FairTraffic.Job>();
      for (int i = 0; i < 300; i++) {
        expected.add(traffic.send(tenant(crowd + "/" + i), 10));
      }
      for (int i = 0; i < 100; i++) {
        expected.remove(random.nextInt(expected.size())).cancel();
      }

      assertThat(traffic.serve(201)).isEqualTo(expected);
    }
  }

  @Test
  void inACrowdTheTenantThatHoldsLeastGoesNextAndThenTheEarliest() {
    var traffic = new FairTraffic(200, b -> b);
    var random = new Random(2);
    var held = new HashMap<String, Long>();
    for (int i = 0; i < 200; i++) {
      held.put("t" + i, traffic.send(tenant("t" + i), random.nextLong(1, 8)).size);
    }
    var expected = new ArrayList<FairTraffic.Job>();
    for (int i = 0; i < 200; i++) {
      expected.add(traffic.send(tenant("t" + i), 100));
    }
    for (int i = 0; i < 80; i++) {
      expected.remove(random.nextInt(expected.size())).cancel();
    }
    expected.sort(Comparator.comparing(job -> held.get(job.flow.tenant())));

    traffic.change(limits -> limits.withMaxConcurrent(400));

    assertThat(traffic.started.subList(200, traffic.started.size())).isEqualTo(expected);
  }

  @Test
  void amongFlowsOfOneLengthNormalPriorityGivesWayFirst() {
    var traffic = new FairTraffic(0, b -> b.fairQueue(4));
    var high = traffic.send(2, tenant("a").withPriority(Priority.HIGH), 10);
    var normal = traffic.send(2, tenant("b"), 10);

    traffic.send(tenant("c"), 10);

    assertThat(normal.getLast().rejection().reason()).isEqualTo(QUEUE_LIMIT);
    assertThat(high).allMatch(FairTraffic.Job::isWaiting);
  }

  @Test
  void aFurtherAttemptWaitsForQuotaAheadOfTheQueueAndTakesNoPlaceInIt() {
    Quota oneASecond = Quota.settled().limit(Meter.REQUESTS, 1, SECOND);
    var traffic = new FairTraffic(9, b -> b.fairQueue(2).quota(oneASecond));
    CallOptions within = DEFAULTS.within(traffic.send(DEFAULTS, 10).permit());
    traffic.send(within, 10).finish();
    var earlier = traffic.send(DEFAULTS, 10);

    var attempt = traffic.send(within, 10);
    var later = traffic.send(DEFAULTS, 10);
    traffic.time.advance(traffic.time.untilNextTask().orElseThrow());

    assertThat(attempt.isRunning()).isTrue();
    assertThat(List.of(earlier, later)).allMatch(FairTraffic.Job::isWaiting);
  }

  @Test
  void aGrantThatNobodyCollectsGivesItsQuotaBack() {
    var traffic =
        new FairTraffic(
            1, b -> b.quota(Quota.settled().limit(Meter.REQUESTS, 2, Duration.ofHours(1))));
    Permit holder = traffic.send(DEFAULTS, 10).permit();
    var cancelled = traffic.send(DEFAULTS, 10);

    holder.release();
    cancelled.cancel();

    assertThat(traffic.bulkhead.stats().counters().admitted()).isEqualTo(2);
    assertThat(traffic.send(DEFAULTS, 10).isRunning()).isTrue();
  }
}
