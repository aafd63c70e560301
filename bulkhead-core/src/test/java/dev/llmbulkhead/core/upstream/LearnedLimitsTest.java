package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Feedback.overloaded;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Limits that show only as errors are found, kept to and tested again. */
@Tag("slow")
class LearnedLimitsTest {
  private static final CallOptions CALL = sized(500, 100).withUpstream("one");

  private final Rig rig = Rig.with(builder -> builder.fairQueue(100));
  private final Provider provider = new Provider(rig);
  private double perSecond = 10;
  private double level;
  private long levelAt;

  /** Makes the provider a leaky bucket, which counts calls or their input. */
  private void limit(double burst, boolean ofTokens, Feedback error) {
    provider.script =
        call -> {
          long now = rig.time.nanoTime();
          level = Math.max(0, level - perSecond * (now - levelAt) / 1e9);
          levelAt = now;
          double cost = ofTokens ? call.reservation().total() : 1;
          boolean fits = level + cost <= burst;
          level += fits ? cost : 0;
          return fits ? List.of() : List.of(error);
        };
  }

  private void assertKeptTo(double callsPerSecond) {
    provider.settle();
    provider.load(CALL, 3 * callsPerSecond, 300);
    assertThat(provider.served / (300 * callsPerSecond)).as("used").isGreaterThan(0.9);
    assertThat(1 - (double) provider.served / provider.sent).as("errors").isLessThan(0.02);
  }

  @ParameterizedTest
  @CsvSource({"1, 429", "10, 429", "600, 429", "10, 503"})
  void aRateIsFoundAndFollowedAsItFallsAndRises(int burst, int status) {
    limit(burst, false, status == 429 ? throttled() : overloaded());
    for (double limit : new double[] {10, 5, 20}) {
      perSecond = limit;
      provider.load(CALL, 3 * limit, limit == 20 ? 300 : 120);
      assertKeptTo(limit);
    }
  }

  @Test
  void aLimitOnTokensIsPacedInTokensOnceErrorsNameIt() {
    perSecond = 6_000;
    limit(360_000, true, new Feedback.Throttled(null, TOKENS));
    provider.load(CALL, 30, 90);

    assertKeptTo(10);
    assertThat(rig.level(TOKENS).rate().amount()).isBetween(300_000L, 480_000L);
  }

  @Test
  void fixedWindowsAreMeasuredFromEndToEnd() {
    var servedIn = new HashMap<Long, Integer>();
    provider.script =
        _ ->
            servedIn.merge(rig.time.elapsed().toMinutes(), 1, Integer::sum) <= 600
                ? List.of()
                : List.of(throttled());
    provider.load(CALL, 30, 178);

    assertKeptTo(10);
  }

  @Test
  void aPaceIsForgottenOnceTheLimitIsGone() {
    limit(10, false, throttled());
    provider.load(CALL, 30, 120);
    assertThat(rig.level(REQUESTS).learned()).isTrue();

    provider.answering().load(CALL, 30, 400);

    assertThat(rig.stats().levels()).isEmpty();
  }

  @Test
  void withNoQueueAPaceRefusesOnlyOnceMostCallsHaveBeenFailing() {
    for (int offered : new int[] {13, 40}) {
      Rig plain = Rig.with(builder -> builder);
      var limited = new Provider(plain);
      var servedIn = new HashMap<Long, Integer>();
      limited.script =
          _ ->
              servedIn.merge(plain.time.elapsed().toMillis() / 200, 1, Integer::sum) <= 2
                  ? List.of()
                  : List.of(throttled());

      limited.load(CALL, offered, 120);

      assertThat(limited.refusals.size() > 2_000)
          .as("%s a second", offered)
          .isEqualTo(offered == 40);
      assertThat(limited.refusals.isEmpty()).isEqualTo(offered == 13);
    }
  }

  private void serveTwentyAtOnce() {
    var ends = new ArrayDeque<Long>();
    provider.script =
        _ -> {
          long now = rig.time.elapsed().toMillis();
          ends.removeIf(end -> end <= now);
          return ends.size() < 20 && ends.add(now + 2_000) ? List.of() : List.of(overloaded());
        };
    provider.load(CALL, 30, 60);
  }

  @Test
  @Timeout(60)
  void aCapOnCallsAtOnceLetsNestedCallsPassAndLapsesThoughNoCallEnds() {
    serveTwentyAtOnce();
    rig.pass(20);

    CompletableFuture<Admission> held =
        rig.bulkhead.run(
            Rig.REQUEST,
            CALL,
            _ -> {
              CompletableFuture<Admission> last = null;
              for (int i = 0; i < 40; i++) {
                last = rig.enqueue(CALL.withTimeout(Duration.ofHours(1)));
                rig.pass(0.5);
              }
              assertThat(rig.bulkhead.<String, RuntimeException>run(Rig.REQUEST, CALL, _ -> "ran"))
                  .isEqualTo("ran");
              return last;
            });

    assertThat(held).isNotDone();
    rig.pass(150);
    assertThat(held.getNow(null)).isInstanceOf(Permit.class);
  }

  @Test
  void overloadsPastANumberOfCallsAtOnceCapThatNumberForAWhile() {
    serveTwentyAtOnce();

    assertKeptTo(10);
    assertThat(rig.stats().concurrencyCap().orElseThrow()).isBetween(20, 21);
    rig.pass(300);
    assertThat(rig.stats().concurrencyCap()).isEmpty();
  }
}
