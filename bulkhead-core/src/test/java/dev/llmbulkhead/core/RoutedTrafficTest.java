package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.MemoryGate.Shortage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.UsageStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Deployments, allowances, failovers and gates at random. No limit is passed, no waiter is
 * forgotten, nothing stays held, and the store has exactly what the events say.
 */
@Tag("slow")
class RoutedTrafficTest {
  private static final List<String> NAMES = List.of("east", "west", "north", "south");
  private static final List<String> TENANTS = List.of("a", "b", "c");
  private static final List<Feedback> VERDICTS =
      List.of(
          Feedback.down(),
          Feedback.overloaded(),
          Feedback.unserved(),
          Feedback.throttled(),
          Feedback.throttled(Duration.ofSeconds(3)));
  private static final int SLOTS = 8;
  private static final int SLOTS_EACH = 3;
  private static final long BUDGET = 1_500;
  private static final long DAILY = 9_000;

  private final SimulatedTime time = new SimulatedTime();
  private final List<MemoryGate> gates = new ArrayList<>();
  private final List<Job> waiting = new ArrayList<>();
  private final List<Job> running = new ArrayList<>();
  private final Map<String, Long> charged = new HashMap<>();
  private SplittableRandom random;
  private LlmBulkhead bulkhead;
  private int served;

  private record Job(CallOptions options, CompletableFuture<Admission> verdict) {
    Permit permit() {
      return (Permit) verdict.resultNow();
    }
  }

  static IntStream seeds() {
    // The last two once asked the store and a gate in turn, without end.
    return IntStream.concat(
        IntStream.range(0, Integer.getInteger("seeds", 60)), IntStream.of(9_711, 14_121));
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private Deployment anyDeployment() {
    Deployment deployment =
        random.nextBoolean()
            ? Deployment.of()
            : Deployment.of(Quota.settled().tokensPerMinute(random.nextInt(400, 9_000)));
    return deployment
        .withMaxConcurrent(random.nextInt(1, SLOTS_EACH + 1))
        .withContextLimit(random.nextBoolean() ? 200 : 1_000)
        .withTier(random.nextInt(2), Duration.ofSeconds(random.nextInt(4)));
  }

  private void build(int seed) {
    BulkheadBuilder builder =
        Fixtures.builder(SLOTS, time)
            .name("chat")
            .tokenBudget(BUDGET)
            .fairQueue(seed % 5 == 0 ? 0 : 12)
            .tenantQuota(Quota.settled().tokensPerDay(DAILY).tokensPerMinute(2_500))
            .admissionClass(
                "free",
                ClassLimits.none()
                    .withTenantSlots(2)
                    .withQuota(Quota.settled().requestsPerMinute(40)))
            .admissionClass("pro", ClassLimits.none().withSlotFloor(2).withTokenFloor(300))
            .usageStore(seed % 2 == 0 ? UsageStore.inMemory() : new RemoteStore(time::execute));
    NAMES.subList(0, 3).forEach(name -> builder.deployment(name, anyDeployment()));
    if (seed % 3 == 0) {
      builder.shareLimits(
          (name, terms, listener) -> {
            gates.add(new MemoryGate(time::execute));
            return gates.getLast().open(name, terms, listener);
          });
    }
    bulkhead = builder.build();
    bulkhead.subscribe(
        BulkheadEvent.Released.class,
        event ->
            charged.merge(event.call().tenant().orElseThrow(), event.charged().total(), Long::sum));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void play(int seed) {
    random = new SplittableRandom(seed);
    build(seed);
    for (int step = 0; step < 600; step++) {
      step();
      // Some steps meet answers that are still on their way.
      if (random.nextInt(3) > 0) {
        collect();
        assertWithinLimits();
      }
    }

    gates.forEach(gate -> gate.othersCause(Shortage.NONE));
    for (int second = 0; second < 900 && waiting.size() + running.size() > 0; second++) {
      List.copyOf(running).forEach(this::finish);
      time.advance(Fixtures.SECOND);
      collect();
    }

    assertThat(waiting).isEmpty();
    assertThat(served).isPositive();
    Fixtures.assertIdle(bulkhead);
    assertThat(bulkhead.stats().deployments().values()).allMatch(each -> each.inFlight() == 0);
    assertThat(gates)
        .allMatch(gate -> gate.stats().slotsInUse() == 0 && gate.stats().inFlightTokens() == 0);
    TENANTS.forEach(this::assertChargedExactly);
    bulkhead.close();
    time.runDue();
    assertThat(gates).allMatch(MemoryGate::isClosed);
  }

  private void step() {
    int roll = random.nextInt(100);
    if (roll < 40) {
      send(anyOptions());
    } else if (roll < 65 && !running.isEmpty()) {
      finish(any(running));
    } else if (roll < 73 && !running.isEmpty()) {
      failOver(any(running));
    } else if (roll < 77 && !running.isEmpty()) {
      Job call = any(running);
      send(call.options.within(call.permit()));
    } else if (roll < 81 && !waiting.isEmpty()) {
      any(waiting).verdict.cancel(true);
    } else if (roll < 84) {
      changeDeployments();
    } else if (roll < 88 && !gates.isEmpty()) {
      any(gates)
          .othersCause(random.nextBoolean() ? Shortage.NONE : any(List.of(Shortage.values())));
    } else if (roll < 91) {
      gates.forEach(gate -> gate.othersCause(Shortage.NONE));
    } else {
      time.advance(Duration.ofMillis(random.nextInt(3_000)));
    }
  }

  private CallOptions anyOptions() {
    CallOptions options =
        Fixtures.reserving(random.nextInt(1, 100), random.nextInt(300))
            .withTenant(any(TENANTS))
            .withClass(any(List.of("free", "pro")))
            .withPriority(random.nextInt(6) == 0 ? Priority.HIGH : Priority.NORMAL);
    options = random.nextInt(4) == 0 ? options.withDeployments(Set.of(any(NAMES))) : options;
    return random.nextInt(4) == 0
        ? options.withTimeout(Duration.ofSeconds(random.nextInt(9)))
        : options;
  }

  private void send(CallOptions options) {
    waiting.add(new Job(options, bulkhead.acquireAsync(Fixtures.REQUEST, options)));
  }

  private void collect() {
    time.runDue();
    for (Job job : List.copyOf(waiting)) {
      if (job.verdict.isDone()) {
        waiting.remove(job);
        if (!job.verdict.isCancelled() && job.verdict.resultNow() instanceof Permit permit) {
          String deployment = permit.deployment().orElseThrow();
          assertThat(job.options.deployments().orElse(Set.of(deployment))).contains(deployment);
          assertThat(job.options.excludedDeployments()).doesNotContain(deployment);
          running.add(job);
        }
      }
    }
  }

  private void finish(Job job) {
    running.remove(job);
    Reservation most = job.permit().reservation();
    job.permit().release(TokenUsage.of(most.input(), random.nextLong(most.maxOutput() + 1)));
    served++;
  }

  private void failOver(Job job) {
    running.remove(job);
    Permit permit = job.permit();
    permit.feedback(any(VERDICTS));
    send(job.options.within(permit).withoutDeployment(permit.deployment().orElseThrow()));
    permit.close();
  }

  private void changeDeployments() {
    Limits limits = bulkhead.limits().nextRevision();
    String name = any(NAMES);
    boolean removes =
        limits.deployments().containsKey(name)
            && limits.deployments().size() > 2
            && random.nextBoolean();
    bulkhead.applyLimits(
        removes
            ? limits.withoutDeployment(name)
            : limits.withDeployment(name, anyDeployment().withDraining(random.nextInt(6) == 0)));
  }

  private void assertWithinLimits() {
    BulkheadStats stats = bulkhead.stats();
    assertThat(stats.slotsInUse()).isLessThanOrEqualTo(SLOTS);
    assertThat(stats.inFlightTokens()).isLessThanOrEqualTo(BUDGET);
    assertThat(stats.pending()).isEqualTo(waiting.size());
    assertThat(stats.deployments().values()).allMatch(each -> each.inFlight() <= SLOTS_EACH);
  }

  private void assertChargedExactly(String tenant) {
    // The last charge may still be on its way, and the reader must not overtake it.
    time.runDue();
    var reader = Fixtures.start(() -> bulkhead.usage().balances(Account.tenant(tenant)));
    Fixtures.await(
        () -> {
          time.runDue();
          return reader.isDone();
        });
    assertThat(reader.result()).allMatch(balance -> balance.held().signum() == 0);
    assertThat(reader.result().getLast().used().longValueExact())
        .isEqualTo(charged.getOrDefault(tenant, 0L));
  }
}
