package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.FairTraffic.in;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.FairTraffic.Job;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadStats;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;
import net.jqwik.api.constraints.IntRange;

/** The promises of the fair queue, over random sizes, weights, usage and cancellations. */
@Tag("slow")
class FairnessPropertiesTest {
  private static final long BUDGET = 1_000;
  private static final List<String> CLASSES = List.of("a", "b", "c");

  /** Together they have fewer slots than most of the bulkheads. */
  private static final Map<String, Deployment> TIGHT =
      Map.of(
          "east",
          Deployment.of().withMaxConcurrent(2),
          "west",
          Deployment.of().withMaxConcurrent(5));

  private static <T> T any(List<T> choices, SplittableRandom random) {
    return choices.get(random.nextInt(choices.size()));
  }

  private static long anySize(SplittableRandom random, long most) {
    return random.nextLong(1, (random.nextInt(4) == 0 ? most : Math.max(1, most / 10)) + 1);
  }

  private static BulkheadBuilder withDeployments(BulkheadBuilder builder) {
    TIGHT.forEach(builder::deployment);
    return builder;
  }

  /** Over any interval, two that both wait are served within 4 budgets of each other. */
  @Property(tries = 25, seed = "1", shrinking = ShrinkingMode.OFF)
  void serviceStaysWithinTheBound(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 8) int weight, @ForAll boolean routed) {
    var random = new SplittableRandom(seed);
    var traffic =
        new FairTraffic(
            random.nextInt(1, 30),
            b ->
                (routed ? withDeployments(b) : b)
                    .tokenBudget(BUDGET)
                    .admissionClass("a", ClassLimits.none().withWeight(weight))
                    .admissionClass("b", ClassLimits.none()));
    List<CallOptions> steady =
        List.of(in("a").withTenant("x"), in("a").withTenant("y"), in("b").withTenant("z"));
    long[] largest = random.longs(3, 20, BUDGET).toArray();
    double[] usedShare = random.doubles(3, 0.1, 1).toArray();
    var tenantLead = new Spread();
    var classLead = new Spread();

    for (int step = 0; step < 4_000; step++) {
      for (int i = 0; i < steady.size(); i++) {
        String tenant = steady.get(i).tenant().orElseThrow();
        while (traffic.waiting.stream().filter(job -> job.flow.tenant().equals(tenant)).count()
            < 35) {
          traffic.send(steady.get(i), anySize(random, largest[i]));
        }
      }
      if (random.nextInt(10) == 0) {
        traffic.send(
            in(any(List.of("a", "b"), random)).withTenant("visitor-" + random.nextInt(5)),
            anySize(random, BUDGET));
      }
      if (random.nextInt(10) == 0) {
        any(traffic.waiting, random).cancel();
      }
      Job job = any(traffic.running, random);
      int who = "xyz".indexOf(job.flow.tenant());
      double used = Math.ceil(job.size * (who < 0 ? 1 : usedShare[who]));
      job.finishUsing((long) used);
      tenantLead.add(who == 0 ? used : who == 1 ? -used : 0);
      classLead.add(job.flow.admissionClass().equals("a") ? used / weight : -used);
    }
    assertThat(tenantLead.width()).isLessThanOrEqualTo(4 * BUDGET);
    assertThat(classLead.width()).isLessThanOrEqualTo(4 * BUDGET);
  }

  /** The widest swing of a running sum, which is its largest change over any interval. */
  private static final class Spread {
    private double sum;
    private double least;
    private double most;

    void add(double change) {
      sum += change;
      least = Math.min(least, sum);
      most = Math.max(most, sum);
    }

    double width() {
      return most - least;
    }
  }

  /** The small calls never run out, and may each come from a tenant never seen before. */
  @Property(tries = 150, seed = "2", shrinking = ShrinkingMode.OFF)
  void theLargestCallThatCanFitIsNeverStarved(
      @ForAll long seed, @ForAll boolean freshTenants, @ForAll boolean routed) {
    var random = new SplittableRandom(seed);
    FairTraffic traffic = randomClasses(random, routed ? TIGHT : Map.of());
    String own = any(CLASSES, random);
    Job large = null;
    for (int step = 0; step < 20_000 && (large == null || large.isWaiting()); step++) {
      for (int tries = 0; tries < 5 && traffic.waiting.size() < 20; tries++) {
        String name = any(CLASSES, random);
        // High priority is meant to go first within its own class.
        Priority priority =
            !name.equals(own) && random.nextBoolean() ? Priority.HIGH : Priority.NORMAL;
        traffic.send(
            in(name)
                .withPriority(priority)
                .withTenant("t" + (freshTenants ? random.nextLong() : random.nextInt(3))),
            random.nextInt(20, 60));
      }
      if (step == 200) {
        long size = largestThatFits(traffic.bulkhead, own);
        // The second has had more than its share by then, so it waits longest.
        traffic.send(in(own).withTenant("large"), size);
        large = traffic.send(in(own).withTenant("large"), size);
      }
      any(traffic.running, random).finish();
    }
    assertThat(traffic.started).contains(large);
  }

  private static long largestThatFits(LlmBulkhead bulkhead, String name) {
    long size = BUDGET;
    while (bulkhead
        .wouldAdmit(Fixtures.REQUEST, in(name).withReservation(Reservation.of(size, 0)))
        .rejection()
        .isPresent()) {
      size--;
    }
    return size;
  }

  @Property(tries = 400, seed = "3", shrinking = ShrinkingMode.OFF)
  void nobodyWhoFitsWaitsWithoutCause(@ForAll long seed, @ForAll boolean routed) {
    var random = new SplittableRandom(seed);
    FairTraffic traffic = randomClasses(random, routed ? Fixtures.SPILLING : Map.of());
    for (int step = 0; step < 300; step++) {
      int choice = random.nextInt(20);
      if (choice < 10) {
        CallOptions options =
            in(any(CLASSES, random))
                .withTenant("t" + random.nextInt(3))
                .withPriority(random.nextInt(5) == 0 ? Priority.HIGH : Priority.NORMAL);
        sendAsPreviewed(
            traffic,
            random.nextInt(5) == 0 ? options.withTimeout(Duration.ofSeconds(5)) : options,
            anySize(random, BUDGET));
      } else if (choice < 16 && !traffic.running.isEmpty()) {
        any(traffic.running, random).finishUsing(anySize(random, BUDGET));
      } else if (choice < 18 && !traffic.waiting.isEmpty()) {
        any(traffic.waiting, random).cancel();
      } else if (choice == 18) {
        traffic.change(limits -> limits.withClass(any(CLASSES, random), anyClass(random)));
      } else {
        traffic.time.advance(Fixtures.SECOND);
      }
      assertNoIdling(traffic);
    }
    while (!traffic.running.isEmpty()) {
      traffic.serve(1);
    }
    Fixtures.assertIdle(traffic.bulkhead);
  }

  private static void sendAsPreviewed(FairTraffic traffic, CallOptions options, long size) {
    Preview preview =
        traffic.bulkhead.wouldAdmit(
            Fixtures.REQUEST, options.withReservation(Reservation.of(size, 0)));
    int waiters = traffic.waiting.size();
    Job job = traffic.send(options, size);
    Preview.Outcome outcome =
        job.isRunning()
            ? Preview.Outcome.ADMITTED
            : job.isWaiting() ? Preview.Outcome.QUEUED : Preview.Outcome.REJECTED;
    // Joining the queue can change whose turn it is, and so end the wait in the same step.
    boolean waitedAnInstant =
        preview.outcome() == Preview.Outcome.QUEUED
            && job.isRunning()
            && traffic.waiting.size() < waiters;
    assertThat(waitedAnInstant ? Preview.Outcome.QUEUED : outcome).isEqualTo(preview.outcome());
    if (job.isRunning()) {
      assertThat(traffic.waiting)
          .as("barging within a flow")
          .noneMatch(other -> other.flow.equals(job.flow));
    }
  }

  /**
   * A flow's first waiter that fits needs a cause: a call of its class that does not fit, or one of
   * another class that is held by more than that class's ceiling. Within its floor it needs a
   * better one: a call of its class that cannot do without that floor.
   */
  private static void assertNoIdling(FairTraffic traffic) {
    var room = new Room(traffic, traffic.bulkhead.stats());
    List<Job> heads = traffic.heads().stream().filter(room::belowTenantCap).toList();
    for (Job job : heads) {
      if (room.fits(job)) {
        Predicate<Job> classmate =
            other -> other.flow.admissionClass().equals(job.flow.admissionClass());
        assertThat(heads)
            .as("a cause for waiting")
            .anyMatch(
                other -> !room.fits(other) && (classmate.test(other) || room.belowCeilings(other)));
        if (room.withinFloors(job)) {
          assertThat(heads)
              .as("a cause for waiting within a floor")
              .anyMatch(other -> classmate.test(other) && room.needsFloor(other));
        }
      }
    }
  }

  /** The limits, worked out again from the statistics. */
  private record Room(FairTraffic traffic, BulkheadStats stats) {
    Capacity.ClassUse use(Job job) {
      return stats.classes().get(job.flow.admissionClass()).use();
    }

    long ceiling(Job job) {
      return BUDGET
          - (job.flow.priority() == Priority.HIGH ? 0 : stats.limits().highPriorityReserve());
    }

    long borrowable(Job job) {
      return stats.remainder().orElseThrow().tokens() - (BUDGET - ceiling(job));
    }

    boolean belowTenantCap(Job job) {
      long held =
          traffic.running.stream()
              .filter(
                  other ->
                      other.flow.admissionClass().equals(job.flow.admissionClass())
                          && other.flow.tenant().equals(job.flow.tenant()))
              .count();
      return held < use(job).limits().tenantSlots().orElse(Integer.MAX_VALUE);
    }

    boolean belowCeilings(Job job) {
      Capacity.ClassUse use = use(job);
      return use.slotsInUse() < use.limits().slotCeiling().orElse(Integer.MAX_VALUE)
          && use.tokensHeld() + job.size <= use.limits().tokenCeiling().orElse(BUDGET * 2);
    }

    boolean withinFloors(Job job) {
      return use(job).slotsInUse() < use(job).limits().slotFloor() && borrowed(job) == 0;
    }

    boolean needsFloor(Job job) {
      ClassLimits limits = use(job).limits();
      return job.size > borrowable(job)
          || job.size + limits.tokenFloor() > limits.tokenCeiling().orElse(BUDGET * 2);
    }

    long borrowed(Job job) {
      return Math.max(0, job.size - (use(job).limits().tokenFloor() - use(job).protectedTokens()));
    }

    boolean fits(Job job) {
      Capacity.Remainder rest = stats.remainder().orElseThrow();
      boolean slot =
          stats.slotsInUse() < stats.limits().maxConcurrent()
              && (use(job).slotsInUse() < use(job).limits().slotFloor()
                  || rest.slotsInUse() < rest.slots());
      long after = stats.inFlightTokens() + job.size;
      boolean tokens =
          borrowed(job) == 0
              ? after <= BUDGET
              : after <= ceiling(job) && rest.tokensHeld() + borrowed(job) <= borrowable(job);
      return slot && tokens && belowCeilings(job);
    }
  }

  private static FairTraffic randomClasses(
      SplittableRandom random, Map<String, Deployment> deployments) {
    return new FairTraffic(
        random.nextInt(10, 30),
        builder -> {
          deployments.forEach(builder::deployment);
          CLASSES.forEach(name -> builder.admissionClass(name, anyClass(random)));
          return builder.tokenBudget(BUDGET).highPriorityReserve(random.nextBoolean() ? 0 : 100);
        });
  }

  private static ClassLimits anyClass(SplittableRandom random) {
    ClassLimits limits = ClassLimits.none().withWeight(random.nextInt(1, 5));
    limits = random.nextBoolean() ? limits.withSlotFloor(random.nextInt(1, 4)) : limits;
    limits = random.nextBoolean() ? limits.withTokenFloor(random.nextInt(50, 250)) : limits;
    limits = random.nextInt(3) == 0 ? limits.withSlotCeiling(random.nextInt(3, 8)) : limits;
    limits = random.nextInt(3) == 0 ? limits.withTokenCeiling(random.nextInt(250, 900)) : limits;
    return random.nextInt(3) == 0 ? limits.withTenantSlots(random.nextInt(1, 4)) : limits;
  }
}
