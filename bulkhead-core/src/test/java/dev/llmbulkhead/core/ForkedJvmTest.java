package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.request;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What takes a JVM with other options: a small heap. */
@Tag("slow")
class ForkedJvmTest {
  @TempDir Path directory;

  private String run(Class<?> main, String... options) throws Exception {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(options));
    command.addAll(
        List.of("-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path"), main.getName()));
    Path output = directory.resolve("output");
    Process jvm =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(jvm.waitFor()).as(() -> read(output)).isZero();
    } finally {
      jvm.destroyForcibly();
    }
    return read(output);
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void aMillionLazyItemsFitASmallHeap() throws Exception {
    assertThat(run(MillionItems.class, "-Xmx64m", "-XX:+ExitOnOutOfMemoryError"))
        .contains("1000000 items, 499999500000 in all, 0 held");
  }

  /**
   * Each item has a prompt of 200 bytes and a tenant of its own, so keeping either would not fit.
   */
  static final class MillionItems {
    public static void main(String[] args) throws InterruptedException {
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("gpt-4o", 500)
              .estimator(TokenEstimator.naive())
              .tokenBudget(100_000)
              .admissionClass("bulk", ClassLimits.none())
              .build();
      String filler = "x".repeat(200);
      var sum = new AtomicLong();
      Batch.Progress done =
          bulkhead
              .batch(
                  () -> IntStream.range(0, 1_000_000).iterator(),
                  (Integer i) -> request(filler + i))
              .optionsByItem(i -> DEFAULTS.withTenant("tenant " + i))
              .run((i, _) -> i, (_, i) -> sum.addAndGet(i));
      System.out.println(
          done.succeeded()
              + " items, "
              + sum
              + " in all, "
              + bulkhead.stats().inFlight()
              + " held");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"cold", "warm", "cold with usage"})
  void aReleaseOnAFullHeapStillLetsTheWaiterRun(String jvm) throws Exception {
    assertThat(run(FullHeap.class, "-Xmx16m", "-Djvm=" + jvm, "-XX:TieredStopAtLevel=1"))
        .contains("ran; 0 held");
  }

  static final class FullHeap {
    private static Object[] ballast;

    public static void main(String[] args) throws InterruptedException {
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("m", 1).estimator(TokenEstimator.naive()).fairQueue(1).build();

      if (System.getProperty("jvm").equals("warm")) {
        bulkhead.acquire(Fixtures.REQUEST).orElseThrow().close();
      }
      TokenUsage usage = System.getProperty("jvm").endsWith("usage") ? TokenUsage.of(5, 5) : null;
      Permit holder = bulkhead.acquire(Fixtures.REQUEST).orElseThrow();
      Thread waiter =
          Thread.ofPlatform().daemon().start(() -> bulkhead.run(Fixtures.REQUEST, _ -> "ran"));
      Fixtures.await(() -> waiter.getState() == Thread.State.WAITING);
      for (int size = 1 << 16; size > 0; ) {
        try {
          var more = new Object[size];
          more[0] = ballast;
          ballast = more;
        } catch (OutOfMemoryError _) {
          size /= 2;
        }
      }

      if (usage == null) {
        holder.close();
      } else {
        holder.release(usage);
      }
      ballast = null;

      String outcome = waiter.join(Duration.ofSeconds(20)) ? "ran" : "slept";
      System.out.println(outcome + "; " + bulkhead.stats().slotsInUse() + " held");
    }
  }

  @Test
  void aMillionTenantsTakeAtMost300BytesEachAndNothingOnceTheirCyclesHaveLapsed() throws Exception {
    String[] bytes =
        run(MillionTenants.class, "-Xmx1g", "-Xms1g", "-XX:MarkSweepDeadRatio=0")
            .strip()
            .split(" ", -1);

    assertThat(Long.parseLong(bytes[0])).isBetween(100L, 300L);
    assertThat(Long.parseLong(bytes[1])).isZero();
  }

  /** Prints the bytes for each tenant, with its name of 36 characters, now and a month later. */
  static final class MillionTenants {
    private static final int TENANTS = 1_000_000;

    public static void main(String[] args) {
      var time = new SimulatedTime();
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("gpt-4o", 1)
              .timeSource(time)
              .tenantQuota(Quota.settled().requestsPerMinute(10).tokensPerDay(10_000))
              .tenantSpend(SpendLimit.perMonth(BigDecimal.ONE))
              .usageStore(UsageStore.inMemory())
              .build();
      IntConsumer call =
          i ->
              bulkhead.run(
                  Fixtures.REQUEST,
                  Fixtures.reserving(10, 10).withTenant(new UUID(i, i * 31L).toString()),
                  _ -> "");
      call.accept(-1);
      long before = heapInUse();

      IntStream.range(0, TENANTS).forEach(call);
      long full = heapInUse();
      time.advance(Duration.ofDays(31));

      System.out.println((full - before) / TENANTS + " " + (heapInUse() - before) / TENANTS);
      call.accept(-1);
    }

    private static long heapInUse() {
      System.gc();
      return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
  }
}
