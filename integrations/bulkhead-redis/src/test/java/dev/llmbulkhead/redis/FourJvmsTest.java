package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.awaitTotals;
import static dev.llmbulkhead.redis.Fleet.queue;
import static dev.llmbulkhead.redis.Fleet.sized;
import static dev.llmbulkhead.redis.Fleet.takeAll;
import static dev.llmbulkhead.redis.ReplicaMain.BUDGET;
import static dev.llmbulkhead.redis.ReplicaMain.SLOTS;
import static dev.llmbulkhead.redis.Spender.ALLOWANCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.simulator.quota.Limit;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.QuotaRule;
import dev.llmbulkhead.simulator.quota.QuotaTotals;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Four replicas in JVMs of their own, with the simulated provider as judge.
 *
 * <p>By default each load lasts a second or two. {@code -Dredis.seconds=N} makes it last that long,
 * and adds the checks that only an otherwise idle machine can pass.
 */
@ExtendWith(NeedsServer.class)
@Isolated
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(value = 6, unit = TimeUnit.MINUTES)
class FourJvmsTest {
  private static final boolean LONG = Integer.getInteger("redis.seconds") != null;
  private static final Duration LOAD =
      LONG ? Duration.ofSeconds(Integer.getInteger("redis.seconds")) : Duration.ofMillis(1_500);
  private static final int LONG_LEASE = 30;
  private static final int SHORT_LEASE = 2;
  private static final List<Process> JVMS = new ArrayList<>();

  @AutoClose private static Server server;

  @AutoClose private final Fleet fleet = new Fleet();

  @BeforeAll
  static void startReplicas() throws IOException {
    server = new Server();
    for (int i = 0; i < 4; i++) {
      JVMS.add(
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-XX:TieredStopAtLevel=1",
                  "-XX:+UseSerialGC",
                  "-Xmx128m",
                  "-Dredis.cluster=" + Server.CLUSTER,
                  "-Dhttp.maxConnections=" + 2 * SLOTS,
                  "--module-path=" + path(false),
                  "--patch-module=dev.llmbulkhead.redis=" + Path.of("target", "test-classes"),
                  "--add-reads=dev.llmbulkhead.redis=ALL-UNNAMED,java.logging",
                  "--class-path=" + path(true),
                  "--module=dev.llmbulkhead.redis/" + ReplicaMain.class.getName(),
                  "" + server.port())
              .redirectError(Path.of("target", "replica-" + i + ".log").toFile())
              .start());
    }
    try (var provider = SimulatedProvider.start()) {
      tell(JVMS, "warm " + provider.uri());
    }
  }

  /** Splits this JVM's class path, so that the replicas have the product on the module path. */
  private static String path(boolean ofTests) {
    Pattern forTests =
        Pattern.compile("test-classes|simulator|junit|opentest|apiguardian|jqwik|assertj|buddy");
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
        .filter(entry -> !entry.isEmpty() && forTests.matcher(entry).find() == ofTests)
        .collect(Collectors.joining(File.pathSeparator));
  }

  @AfterAll
  static void stopReplicas() {
    JVMS.forEach(Process::destroyForcibly);
  }

  private static List<Integer> tell(List<Process> jvms, String command) {
    try {
      for (Process jvm : jvms) {
        jvm.outputWriter(UTF_8).append(command).append('\n').flush();
      }
      var answers = new ArrayList<Integer>();
      for (Process jvm : jvms) {
        answers.add(Integer.valueOf(jvm.inputReader(UTF_8).readLine()));
      }
      return answers;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static int tell(Process jvm, String command) {
    return tell(List.of(jvm), command).getFirst();
  }

  private static void assertEvenlyServed(String what, List<Integer> served) {
    System.out.println(what + ": four replicas served " + served);
    int total = served.stream().mapToInt(Integer::intValue).sum();
    assertThat(served).allMatch(calls -> calls > (LONG ? total / 5 : 0));
  }

  private static void assertUsed(String what, double share) {
    System.out.printf("%s: one replica used %.1f%%%n", what, 100 * share);
    assertThat(share).isGreaterThanOrEqualTo(LONG ? 0.95 : 0.5);
  }

  @Test
  @Order(1)
  void theProviderNeverSeesTooManySlotsOrTokens() throws InterruptedException {
    Duration call = Duration.ofMillis(LONG ? 250 : 50);
    try (var provider =
        SimulatedProvider.builder()
            .capacity(SLOTS)
            .tokenCapacity(BUDGET)
            .timeToFirstToken(call)
            .withoutRecording()
            .start()) {
      tell(JVMS, "join " + fleet.name + " " + LONG_LEASE);

      // Calls average a slot's worth of the budget, so each limit binds in turn.
      tell(JVMS, "load " + provider.uri() + " " + 2 * BUDGET / SLOTS);
      Thread.sleep(LOAD);
      // On a busy machine, few of the admitted calls are at the provider at once.
      Eventually.holds(
          "the budget to be nearly used",
          () -> provider.stats().peakTokensInFlight() >= BUDGET * 9L / 10);
      assertEvenlyServed("Slots and budget", tell(JVMS, "rest"));

      tell(JVMS.getLast(), "load " + provider.uri() + " " + BUDGET / SLOTS);
      Eventually.holds("every slot in use", () -> provider.stats().inFlight() == SLOTS);
      if (LONG) {
        long before = provider.stats().served();
        Thread.sleep(LOAD);
        assertUsed(
            "Slots",
            (provider.stats().served() - before) / (double) (SLOTS * LOAD.dividedBy(call)));
      }
      tell(JVMS.getLast(), "rest");

      assertThat(provider.stats().refused()).isZero();
      assertThat(provider.stats().peakTokensInFlight()).isLessThanOrEqualTo(BUDGET);
    }
  }

  /**
   * Bedrock settles on a bucket. Azure has fixed windows, which leave no slack for a busy machine.
   */
  static Stream<QuotaRule> rules() {
    return LONG ? Stream.of(QuotaRule.BEDROCK, QuotaRule.AZURE) : Stream.of(QuotaRule.BEDROCK);
  }

  @ParameterizedTest
  @MethodSource("rules")
  @Order(2)
  void theProviderNeverSeesItsQuotaExceeded(QuotaRule rule) throws InterruptedException {
    int seconds = LONG ? 10 : 4;
    int tokens = seconds * 5_000;
    QuotaJudge judge =
        QuotaJudge.builder(rule)
            .limit(Limit.TOKENS, tokens)
            .period(Duration.ofSeconds(seconds))
            .build();
    try (var provider = SimulatedProvider.builder().quota(judge).withoutRecording().start()) {
      String burst = LONG ? "" : " " + tokens / 2;
      tell(
          JVMS,
          "join %s %d %s %d %d%s".formatted(fleet.name, LONG_LEASE, rule, tokens, seconds, burst));

      tell(JVMS, "load " + provider.uri() + " 200");
      Thread.sleep(LOAD);
      assertEvenlyServed("Quota of " + rule, tell(JVMS, "rest"));

      tell(JVMS.getLast(), "load " + provider.uri() + " 200");
      // A window is spent in one burst each cycle, which is a little longer than its period. Only
      // whole cycles, measured from between two bursts, give the share that lasts.
      Duration cycle = Duration.ofSeconds(seconds).plusMillis(250);
      Thread.sleep(LONG ? cycle.dividedBy(2) : Duration.ZERO);
      QuotaTotals before = judge.totals();
      Thread.sleep(LONG ? cycle.multipliedBy(LOAD.dividedBy(cycle) + 1) : LOAD);
      assertUsed("Quota of " + rule, judge.totals().since(before).used());
      tell(JVMS.getLast(), "rest");

      assertThat(provider.stats().refused()).isZero();
    }
  }

  private static Spender spender() {
    return new Spender(RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE));
  }

  /** The callers' worst cases come to eight times the allowance. */
  @Test
  @Order(3)
  void aTenantWith500CallersGetsAllOfItsAllowanceAndNoMore() {
    tell(JVMS, "meter " + LONG_LEASE);

    List<Integer> used = tell(JVMS, "exhaust busy 125");

    int total = used.stream().mapToInt(Integer::intValue).sum();
    System.out.printf("Of a tenant's %,d, four replicas used %,d: %s%n", ALLOWANCE, total, used);
    assertThat(total).isBetween(ALLOWANCE * 98 / 100, ALLOWANCE);
    try (Spender witness = spender()) {
      assertThat(Spender.tokens(witness.balance("busy").used())).isEqualTo(total);
      assertThat(witness.balance("busy").held()).isZero();
    }
  }

  @Test
  @Order(6)
  void aKilledReplicaLosesOnlyItsRunningCallsAndLocksNoTenantOut() {
    Process victim = JVMS.get(2);
    tell(victim, "meter " + SHORT_LEASE);
    tell(victim, "spend-and-hold unlucky");
    try (Spender survivor = spender()) {
      assertThat(Spender.tokens(survivor.balance("unlucky").held())).isGreaterThan(ALLOWANCE / 2);

      victim.destroyForcibly();

      survivor.spend("unlucky", ALLOWANCE * 3 / 4);
      assertThat(Spender.tokens(survivor.balance("unlucky").used())).isEqualTo(ALLOWANCE);
    }
  }

  private LlmBulkhead joinBeside(Process jvm) {
    tell(jvm, "join " + fleet.name + " " + SHORT_LEASE);
    RedisLimits store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);
    return fleet.join(store, SLOTS, ReplicaMain::limits);
  }

  @Test
  @Order(4)
  void aReplicaFrozenPastItsLeaseRestoresItsHoldsAndTakesNoMore() {
    Process frozen = JVMS.get(0);
    LlmBulkhead survivor = joinBeside(frozen);
    assertThat(tell(frozen, "take")).isEqualTo(SLOTS);

    Node.signal(frozen, "STOP");
    awaitTotals(survivor, 1, 0, 0);
    List<Permit> taken = takeAll(survivor, 100);
    assertThat(taken).hasSize(SLOTS);
    Node.signal(frozen, "CONT");

    awaitTotals(survivor, 2, 2 * SLOTS, 2 * SLOTS * 100);
    tell(frozen, "release");
    assertThat(tell(frozen, "take")).isZero();
    taken.forEach(Permit::close);
    awaitTotals(survivor, 2, 0, 0);
  }

  @Test
  @Order(5)
  void aKilledReplicasHoldsGoToThoseWhoWait() {
    Process victim = JVMS.get(1);
    LlmBulkhead survivor = joinBeside(victim);
    assertThat(tell(victim, "take")).isEqualTo(SLOTS);
    CompletableFuture<Admission> waiter = queue(survivor, sized(BUDGET));

    victim.destroyForcibly();

    waiter.join().orElseThrow().close();
    awaitTotals(survivor, 1, 0, 0);
  }
}
