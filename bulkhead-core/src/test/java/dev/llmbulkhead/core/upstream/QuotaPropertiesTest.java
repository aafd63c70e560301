package dev.llmbulkhead.core.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

@Tag("slow")
class QuotaPropertiesTest {
  private static final List<ChargingRule> RULES =
      List.of(
          ChargingRule.SETTLED,
          ChargingRule.OPENAI,
          ChargingRule.AZURE,
          ChargingRule.ANTHROPIC,
          ChargingRule.GEMINI,
          ChargingRule.BEDROCK);

  /** A charge, or if negative a refund. */
  private record Entry(long time, long amount) {}

  private record Running(Permit permit, Reservation need) {}

  /** Periods run from a millisecond to a day. */
  @Provide
  Arbitrary<Quota> quotas() {
    return Combinators.combine(
            Arbitraries.of(RULES),
            Arbitraries.of(Meter.class),
            Arbitraries.of(3L, 60L, 1000L, 90_000L, 50_000_000L),
            Arbitraries.of(1L, 1000L, 60_000L, 86_400_000L).map(Duration::ofMillis),
            Arbitraries.of(0.01, 0.3, 1.0, 2.0))
        .as(
            (rule, meter, amount, period, burst) ->
                Quota.of(rule).limit(meter, amount, period, Math.max(1, (long) (amount * burst))));
  }

  /** Calls, releases, waits and the passing of time, at random; the books are kept here. */
  @Property(tries = 400, seed = "5")
  void overAnyWindowChargesLessRefundsStayWithinBurstPlusRateTimesTime(
      @ForAll("quotas") Quota quota,
      @ForAll boolean waits,
      @ForAll boolean routed,
      @ForAll Random random) {
    Rate rate = quota.rates().getFirst();
    ChargingRule rule = quota.rule();
    Rig rig =
        Rig.with(
            builder -> {
              BulkheadBuilder queued = waits ? builder.fairQueue(1000) : builder;
              return routed
                  ? queued.deployment("only", Deployment.of().withQuota(quota))
                  : queued.quota(quota);
            });
    List<Entry> entries = new ArrayList<>();
    List<Running> running = new ArrayList<>();
    boolean dense = random.nextInt(4) == 0;
    long largest = Math.max(2, dense ? rate.amount() / 500 : rate.amount() / 2);

    for (int step = 0; step < 600; step++) {
      int action = random.nextInt(100);
      if (action < 50) {
        var need = Reservation.of(random.nextLong(1, largest + 1), random.nextLong(largest));
        var _ =
            rig.enqueue(Rig.sized(need.input(), need.maxOutput()))
                .thenAccept(
                    admission -> {
                      if (admission instanceof Permit permit) {
                        running.add(new Running(permit, need));
                        entries.add(
                            new Entry(rig.time.nanoTime(), rule.upFront(rate.meter(), need)));
                      }
                    });
      } else if (action < (dense ? 99 : 80) && !running.isEmpty()) {
        Running call = running.remove(random.nextInt(running.size()));
        long refund = release(call, rule, rate.meter(), random);
        entries.add(new Entry(rig.time.nanoTime(), -refund));
      } else if (action >= 80) {
        double periods = dense ? 0.01 : Math.pow(random.nextDouble(), 4) * 1.5;
        rig.time.advance(Duration.ofNanos((long) (rate.period().toNanos() * periods)));
      }
      rig.time.runDue();
    }

    assertEveryWindowHolds(entries, rate);
  }

  /** Ends a call with no, partial or complete usage, and returns the refund that it is due. */
  private static long release(Running call, ChargingRule rule, Meter meter, Random random) {
    Reservation need = call.need();
    // Where holds follow past usage, that is kept such that they stay equal to the reservation.
    boolean geminiRule = rule.equals(ChargingRule.GEMINI);
    long input = random.nextLong(1, (geminiRule ? 1 : 2) * need.input() + 1);
    long output = random.nextLong(need.maxOutput() + 1);
    var usage =
        TokenUsage.of(input, rule.equals(ChargingRule.ANTHROPIC) ? need.maxOutput() : output)
            .withCache(random.nextLong(2), 0);
    if (random.nextBoolean()) {
      call.permit().release(usage);
      long charged = rule.upFront(meter, need);
      return Math.max(0, charged - rule.settled(meter, charged, usage, true));
    }
    long refund = 0;
    if (random.nextBoolean()) {
      call.permit().reportUsage(usage);
      long stated = rule.upFront(meter, input - usage.cacheRead(), need.maxOutput());
      refund = rule.cacheReadsFree() ? Math.max(0, rule.upFront(meter, need) - stated) : 0;
    }
    call.permit().release();
    return refund;
  }

  /** Only a window's last call may be oversized: any other's debt holds back those after it. */
  private static void assertEveryWindowHolds(List<Entry> entries, Rate rate) {
    double perNano = (double) rate.amount() / rate.period().toNanos();
    for (int from = 0; from < entries.size(); from++) {
      long net = 0;
      for (Entry last : entries.subList(from, entries.size())) {
        net += last.amount();
        double allowed = rate.burst() + perNano * (last.time() - entries.get(from).time());
        long oversize = Math.max(0, last.amount() - rate.burst());
        if (last.amount() > 0 && net - oversize > allowed * (1 + 1e-9) + 0.01) {
          throw new AssertionError(net + " spent from entry " + from + ", of " + allowed);
        }
      }
    }
  }

  @Property(tries = 300, seed = "6")
  void aRetryAfterIsNeitherTooShortNorTooLong(
      @ForAll("quotas") Quota quota, @ForAll Random random) {
    Rig rig = Rig.of(quota);
    long largest = Math.max(2, quota.rates().getFirst().amount() / 2);
    for (int step = 0; step < 60; step++) {
      long input = random.nextLong(largest);
      long output = random.nextLong(largest);
      if (rig.ask(input, output) instanceof Rejection no && !no.neverFits()) {
        rig.time.advance(no.retryAfter().orElseThrow().minusNanos(1));
        rig.refuse(input, output);
        rig.time.advance(Duration.ofNanos(1));
        rig.admit(input, output);
      }
    }
  }

  /** Whatever a provider says, in any order, nothing throws and calls flow again in the end. */
  @Property(tries = 300, seed = "7")
  void noFeedbackBreaksOrBlocksTheBulkhead(@ForAll Random random) {
    Rig rig = Rig.learning();
    List<Permit> heard = new ArrayList<>(List.of(rig.admit(1, 1)));
    for (int step = 0; step < 200; step++) {
      Admission admission = rig.ask(random.nextLong(2000), random.nextLong(2000));
      if (admission instanceof Permit permit) {
        heard.add(permit);
      }
      Permit call = heard.get(heard.size() - 1 - random.nextInt(Math.min(5, heard.size())));
      call.feedback(anyFeedback(random));
      if (random.nextBoolean()) {
        call.release(TokenUsage.of(random.nextLong(3000), random.nextLong(3000)));
      }
      rig.pass(Math.pow(random.nextDouble(), 6) * 100);
    }
    heard.forEach(Permit::release);
    rig.time.advance(Duration.ofDays(32));
    rig.admit(1000, 1000).release();
    assertThat(rig.stats().levels()).isEmpty();
  }

  private static Feedback anyFeedback(Random random) {
    Meter meter = List.of(Meter.values()).get(random.nextInt(4));
    return switch (random.nextInt(8)) {
      case 0 -> Feedback.chargedBy(RULES.get(random.nextInt(RULES.size())));
      case 1 -> new Feedback.Throttled(anyTime(random), random.nextBoolean() ? meter : null);
      case 2 -> new Feedback.Overloaded(anyTime(random));
      case 3 -> Feedback.refused(Feedback.Refused.Cause.TOO_LARGE);
      default ->
          new Feedback.Limit(
              meter, anyFigure(random), anyFigure(random), anyTime(random), anyTime(random));
    };
  }

  private static long anyFigure(Random random) {
    long[] figures = {
      Long.MIN_VALUE, -1, 0, 1, 60, 9000, 90_000, 1_000_000_000_000L, Long.MAX_VALUE
    };
    return figures[random.nextInt(figures.length)];
  }

  private static Duration anyTime(Random random) {
    long[] millis = {Long.MIN_VALUE, 0, 1, 150, 6000, 60_000, 86_400_000, Long.MAX_VALUE};
    return random.nextInt(3) == 0 ? null : Duration.ofMillis(millis[random.nextInt(millis.length)]);
  }
}
