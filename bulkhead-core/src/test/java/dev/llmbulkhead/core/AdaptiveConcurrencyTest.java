package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.QueueingServer;
import dev.llmbulkhead.simulator.server.QueueingServer.Work;
import dev.llmbulkhead.simulator.server.SlotServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdaptiveConcurrencyTest {
  private static final LlmRequest REQUEST = LlmRequest.builder().user("Hi").maxTokens(400).build();

  private final SimulatedTime time = new SimulatedTime();
  private final SplittableRandom random = new SplittableRandom(1);
  private final Map<String, QueueingServer> servers =
      Map.of(
          "small",
          new SlotServer(time, 8, 0, 20),
          "large",
          new SlotServer(time, 40, 0, 20),
          "hosted",
          new SlowApi());
  private final Map<String, Integer> atServer = new HashMap<>();
  private int ended;
  private final BulkheadBuilder builder =
      LlmBulkhead.builder("local", 500).adaptiveConcurrency().timeSource(time);

  /** Keeps one streamed call open or waiting for ever. */
  private void keepCalling(LlmBulkhead bulkhead, CallOptions options) {
    var _ =
        bulkhead
            .acquireAsync(REQUEST, options)
            .thenAccept(
                admission -> {
                  Permit permit = (Permit) admission;
                  String name = permit.deployment().or(options::upstream).orElse("small");
                  int output = random.nextInt(100, 400);
                  atServer.merge(name, 1, Integer::sum);
                  Runnable end =
                      () -> {
                        ended++;
                        atServer.merge(name, -1, Integer::sum);
                        permit.release(TokenUsage.of(10, output));
                        keepCalling(bulkhead, options);
                      };
                  servers
                      .get(name)
                      .submit(
                          new Work(10, output, () -> permit.reportUsage(TokenUsage.of(0, 1)), end));
                });
  }

  private LlmBulkhead flood(CallOptions... kinds) {
    LlmBulkhead bulkhead = builder.fairQueue(1_000).build();
    for (int i = 0; i < 200; i++) {
      for (CallOptions options : kinds) {
        keepCalling(bulkhead, options);
      }
    }
    time.advance(Duration.ofMinutes(4));
    return bulkhead;
  }

  private static OptionalInt cap(LlmBulkhead bulkhead) {
    return bulkhead.stats().quota().orElseThrow().adaptiveLimit();
  }

  @Test
  void theStatsShowALimitThatFollowsTheServer() {
    LlmBulkhead bulkhead = flood(CallOptions.defaults());
    assertThat(cap(bulkhead).orElseThrow()).isBetween(8, 13);

    servers.get("small").resize(4);
    time.advance(Duration.ofMinutes(2));
    assertThat(cap(bulkhead).orElseThrow()).isBetween(32, 48);

    servers.get("small").resize(0.5);
    time.advance(Duration.ofMinutes(3));
    assertThat(cap(bulkhead).orElseThrow()).isBetween(4, 7);
  }

  @Test
  void eachUpstreamFindsItsOwnLimit() {
    flood(
        CallOptions.defaults().withUpstream("small"), CallOptions.defaults().withUpstream("large"));
    assertThat(atServer.get("small")).isBetween(8, 13);
    assertThat(atServer.get("large")).isBetween(40, 60);
  }

  @Test
  void eachDeploymentFindsItsOwnLimit() {
    builder.deployment("small", Deployment.of()).deployment("large", Deployment.of());
    flood(CallOptions.defaults());
    assertThat(atServer.get("small")).isBetween(8, 13);
    assertThat(atServer.get("large")).isBetween(40, 60);
  }

  @Test
  void aResetForgetsTheLimit() {
    LlmBulkhead bulkhead = flood(CallOptions.defaults());
    bulkhead.resetQuota();
    assertThat(cap(bulkhead)).isEmpty();
  }

  @Test
  void theFirstGuessRefusesNothing() {
    LlmBulkhead bulkhead = builder.build();
    for (int i = 0; i < 500; i++) {
      assertThat(bulkhead.acquireAsync(REQUEST, CallOptions.defaults()).join())
          .isInstanceOf(Permit.class);
    }
  }

  @Test
  void callsThatWereTurnedAwayLeaveTheLimit() {
    LlmBulkhead bulkhead = builder.fairQueue(10).build();
    for (int i = 0; i < 100; i++) {
      var permit = (Permit) bulkhead.acquireAsync(REQUEST, CallOptions.defaults()).getNow(null);
      permit.feedback(Feedback.down());
      permit.release();
    }
    assertThat(bulkhead.stats().pending()).isZero();
  }

  /** Offers ten calls a second that cannot wait, and returns the refusals. */
  private List<Rejection> overload(LlmBulkhead bulkhead, QueueingServer server, int seconds) {
    List<Rejection> refusals = new ArrayList<>();
    for (int i = 0; i < 10 * seconds; i++) {
      time.advance(Duration.ofMillis(100));
      int output = random.nextInt(100, 400);
      switch (bulkhead.acquireAsync(REQUEST, CallOptions.defaults()).join()) {
        case Permit permit ->
            server.submit(
                new Work(
                    10,
                    output,
                    () -> permit.reportUsage(TokenUsage.of(0, 1)),
                    () -> permit.release(TokenUsage.of(10, output))));
        case Rejection refusal -> refusals.add(refusal);
      }
    }
    return refusals;
  }

  @Test
  void aFullServerIsALackOfSlots() {
    LlmBulkhead bulkhead = builder.build();
    assertThat(overload(bulkhead, servers.get("small"), 120))
        .isNotEmpty()
        .allSatisfy(
            refusal -> {
              assertThat(refusal.reason()).isEqualTo(RejectReason.CONCURRENCY_LIMIT);
              assertThat(refusal.limit()).contains(Rejection.Limit.LEARNED_SLOTS);
            });
    assertThat(bulkhead.explain()).contains("full at " + cap(bulkhead).orElseThrow() + " calls");
  }

  @Test
  void aFullDeploymentIsALackOfItsSlots() {
    LlmBulkhead bulkhead = builder.deployment("small", Deployment.of()).build();
    assertThat(overload(bulkhead, servers.get("small"), 120))
        .isNotEmpty()
        .allSatisfy(
            refusal -> assertThat(refusal.limit()).contains(Rejection.Limit.DEPLOYMENT_SLOTS));
  }

  @Test
  void aLimitIsLiftedWhenCutsNoLongerShortenTheDelay() {
    LlmBulkhead bulkhead = builder.build();
    overload(bulkhead, servers.get("small"), 240);
    assertThat(cap(bulkhead)).isPresent();

    overload(bulkhead, new SlowApi(), 120);
    assertThat(cap(bulkhead)).isEmpty();
    assertThat(overload(bulkhead, new SlowApi(), 600)).isEmpty();
  }

  @Test
  void aPlainQueueWaitsForTheLimitToo() {
    LlmBulkhead bulkhead = builder.maxQueue(1_000).build();
    for (int i = 0; i < 200; i++) {
      keepCalling(bulkhead, CallOptions.defaults());
    }
    time.advance(Duration.ofMinutes(4));
    assertThat(atServer.get("small")).isBetween(8, 13);
  }

  @ParameterizedTest
  @CsvSource({"100, 500", "100, 20"})
  @Tag("slow")
  void callersOfASlowApiKeepTheirThroughput(int callers, int ceiling) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("hosted", ceiling)
            .adaptiveConcurrency()
            .fairQueue(1_000)
            .timeSource(time)
            .build();
    for (int i = 0; i < callers; i++) {
      keepCalling(bulkhead, CallOptions.defaults().withUpstream("hosted"));
    }
    time.advance(Duration.ofHours(1));
    double possible =
        Math.min(callers, ceiling) * 3600 / (SlowApi.FIRST_TOKEN + 250 * SlowApi.TOKEN);
    assertThat(ended / possible).isGreaterThan(0.98);
  }

  @Test
  void callsThatReportNothingStillFindALimitThatFillsTheServer() {
    LlmBulkhead bulkhead = builder.fairQueue(1_000).build();
    for (int i = 0; i < 200; i++) {
      keepCallingSilently(bulkhead);
    }
    time.advance(Duration.ofMinutes(20));
    ended = 0;
    time.advance(Duration.ofMinutes(10));
    assertThat(cap(bulkhead).orElseThrow()).isBetween(8, 20);
    assertThat(ended).as("of 8 slots at 5 s a call").isGreaterThan(8 * 600 / 5 * 9 / 10);
  }

  private void keepCallingSilently(LlmBulkhead bulkhead) {
    var _ =
        bulkhead
            .acquireAsync(REQUEST, CallOptions.defaults())
            .thenAccept(
                admission -> {
                  Runnable end =
                      () -> {
                        ended++;
                        ((Permit) admission).release();
                        keepCallingSilently(bulkhead);
                      };
                  servers
                      .get("small")
                      .submit(new Work(10, random.nextInt(200, 300), () -> {}, end));
                });
  }

  /** Takes as long however many calls it has. */
  private final class SlowApi implements QueueingServer {
    static final double FIRST_TOKEN = 6;
    static final double TOKEN = 0.02;

    @Override
    public void submit(Work work) {
      double first = FIRST_TOKEN * random.nextDouble(0.8, 1.2);
      time.schedule((long) (1e9 * first), work.onFirstToken());
      time.schedule((long) (1e9 * (first + TOKEN * work.output())), work.onEnd());
    }

    @Override
    public void resize(double factor) {}
  }
}
