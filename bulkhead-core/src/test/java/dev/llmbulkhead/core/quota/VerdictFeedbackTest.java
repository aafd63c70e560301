package dev.llmbulkhead.core.quota;

import static dev.llmbulkhead.core.quota.Rig.REQUEST;
import static dev.llmbulkhead.core.quota.Rig.sized;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Feedback.overloaded;
import static dev.llmbulkhead.quota.Feedback.refused;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

class VerdictFeedbackTest {
  private static List<Permit> admitMany(Rig rig, int calls) {
    return IntStream.range(0, calls).mapToObj(_ -> rig.admit(1, 1)).toList();
  }

  @Nested
  class Throttling {
    @Test
    void pausesEverybodyForTheTimeGiven() {
      Rig rig = Rig.with(builder -> builder);
      rig.hear(1, throttled(ofSeconds(7)));
      rig.pass(2);

      assertThat(rig.refuse(1, 1).retryAfter()).contains(ofSeconds(5));
      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(5));
      rig.pass(5);
      rig.admit(1, 1);
    }

    @Test
    void countsAfterTheReleaseToo() {
      Rig rig = Rig.learning();
      Permit permit = rig.admit(1, 1);
      permit.release();
      permit.feedback(throttled(ofSeconds(7)));

      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(7));
    }

    @Test
    void waitersResumeGently() {
      Rig rig = Rig.waitingAndLearning();
      rig.hear(1, throttled(ofSeconds(5)));
      List<Long> started = new ArrayList<>();
      for (int i = 0; i < 200; i++) {
        var _ = rig.enqueue(sized(1, 1)).thenRun(() -> started.add(rig.time.elapsed().toMillis()));
      }

      rig.pass(5);
      assertThat(started).containsExactly(5000L);
      rig.pass(1);
      assertThat(started).hasSizeBetween(4, 8);
      rig.pass(7);
      assertThat(started).hasSize(200);
    }

    @Test
    void withoutARetryTimeThePauseDoublesWhileNothingGetsThrough() {
      Rig rig = Rig.learning();
      List<Long> pauses = new ArrayList<>();
      for (int i = 0; i < 7; i++) {
        rig.hear(1, throttled());
        pauses.add(rig.stats().pause().toSeconds());
        rig.time.advance(rig.stats().pause());
      }
      assertThat(pauses).containsExactly(1L, 2L, 4L, 8L, 16L, 30L, 30L);

      rig.pass(60);
      rig.hear(1, throttled());
      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(1));
    }

    @Test
    void callsThatWereAlreadySentDoNotLengthenIt() {
      Rig rig = Rig.learning();
      admitMany(rig, 20).forEach(permit -> permit.feedback(throttled()));

      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(1));
      assertThat(rig.stats().throttled()).isEqualTo(20);
    }

    @Test
    void aShorterWaitDoesNotCutALongerOne() {
      Rig rig = Rig.learning();
      List<Permit> sent = admitMany(rig, 2);
      sent.get(0).feedback(throttled(ofSeconds(9)));
      sent.get(1).feedback(throttled(ofSeconds(2)));

      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(9));
    }

    @Test
    void absurdWaitsAreBounded() {
      Rig endless = Rig.learning();
      endless.hear(1, throttled(ChronoUnit.FOREVER.getDuration()));
      Rig negative = Rig.learning();
      negative.hear(1, throttled(ofSeconds(-1)));

      assertThat(endless.stats().pause()).isEqualTo(Duration.ofMinutes(2));
      assertThat(negative.stats().pause()).isEqualTo(ofSeconds(1));
    }

    @Test
    void aWaitThatThePauseOutlastsIsRefusedAtOnce() {
      Rig rig = Rig.waitingAndLearning();
      rig.admit(1, 1).feedback(throttled(ofSeconds(30)));

      var hopeless = rig.enqueue(sized(1, 1).withTimeout(ofSeconds(5))).getNow(null);

      assertThat(((Rejection) hopeless).retryAfter()).contains(ofSeconds(30));
    }

    @Test
    void oneSetsNoPaceButTwoDoUntilNoMoreCome() {
      Rig rig = Rig.learning();
      rig.hear(100, throttled(Duration.ZERO));
      for (int i = 0; i < 30; i++) {
        rig.pass(1);
        rig.hear(100);
      }
      assertThat(rig.stats().levels()).isEmpty();

      rig.hear(100, throttled(Duration.ZERO));
      assertThat(rig.level(TOKENS).rate().amount()).isBetween(4000L, 6000L);
      rig.pass(1200);
      assertThat(rig.stats().levels()).isEmpty();
    }

    @Test
    void whileTokensAreSaidToBeLeftItIsRequestsThatArePaced() {
      Rig rig = Rig.learning();
      Feedback plenty = limit(TOKENS, 1_000_000, 990_000);
      rig.hear(100, plenty, throttled(Duration.ZERO));
      for (int i = 0; i < 30; i++) {
        rig.pass(1);
        rig.hear(100);
      }
      rig.hear(100, plenty, throttled(Duration.ZERO));

      assertThat(rig.level(REQUESTS).rate().amount()).isBetween(50L, 60L);
      assertThat(rig.level(TOKENS).rate().amount()).isEqualTo(1_000_000);
    }

    @Test
    void oneThatWaitingCannotCureHoldsUpNobody() {
      for (Feedback.Refused.Cause cause : Feedback.Refused.Cause.values()) {
        Rig rig = Rig.of(Quota.openAi().tokensPerMinute(10_000));
        rig.hear(9000, refused(cause), refused(cause));

        rig.admit(9000, 0);
        assertThat(rig.available(TOKENS)).isZero();
        assertThat(rig.stats().refused()).isEqualTo(2);
      }
    }
  }

  @Nested
  class Overload {
    private final Rig rig = new Rig("test-model", 10, builder -> builder.quota(Quota.settled()));

    private void overloadRound(int calls) {
      List<Permit> round = admitMany(rig, calls);
      round.forEach(permit -> permit.feedback(overloaded()));
      round.forEach(Permit::release);
    }

    @Test
    void oneLowersNothing() {
      overloadRound(1);

      assertThat(admitMany(rig, 10)).hasSize(10);
    }

    @Test
    void eachRoundOfThemCutsOnceDownToOneSlot() {
      List<Integer> caps = new ArrayList<>();
      for (int cap = 10; cap > 1; caps.add(cap)) {
        overloadRound(cap);
        cap = rig.stats().concurrencyCap().orElseThrow();
      }
      overloadRound(1);
      overloadRound(1);

      assertThat(caps).containsExactly(7, 4, 2, 1);
      rig.admit(1, 1);
      assertThat(((Rejection) rig.ask(1, 1)).reason()).isEqualTo(RejectReason.CONCURRENCY_LIMIT);
    }

    @Test
    void successRestoresTheConfiguredSlotsAndNoMore() {
      overloadRound(10);
      for (int i = 0; i < 24; i++) {
        assertThat(rig.stats().concurrencyCap()).isPresent();
        rig.hear(1);
      }

      assertThat(rig.stats().concurrencyCap()).isEmpty();
      admitMany(rig, 10);
      assertThat(rig.ask(1, 1)).isInstanceOf(Rejection.class);
      assertThat(rig.bulkhead.limits().revision()).isZero();
    }

    @Test
    void aQuietSpellRestoresThemToo() {
      overloadRound(10);
      rig.pass(301);

      assertThat(admitMany(rig, 10)).hasSize(10);
    }

    @Test
    void rareOnesLowerNothing() {
      for (int i = 0; i < 200; i++) {
        rig.hear(1, i % 20 == 0 ? new Feedback[] {overloaded()} : new Feedback[0]);
        assertThat(rig.stats().concurrencyCap()).isEmpty();
      }
    }
  }

  @Nested
  class SeveralUpstreams {
    private final Rig rig = Rig.of(Quota.settled().tokensPerMinute(6000));

    private Permit callTo(String upstream) {
      return rig.bulkhead.acquire(REQUEST, sized(1000, 0).withUpstream(upstream)).orElseThrow();
    }

    @Test
    void onesFeedbackDoesNotThrottleAnother() {
      Permit a = callTo("a");
      a.feedback(limit(TOKENS, 1000, 0));
      a.feedback(throttled(ofSeconds(60)));

      callTo("b").feedback(throttled(ofSeconds(60)));
      callTo("a");

      assertThat(rig.stats().mixedUpstreams()).isTrue();
      assertThat(rig.available(TOKENS)).as("the configured quota").isEqualTo(3000);
    }

    @Test
    void afterAKeyIsRotatedOnlyTheNewOneIsHeard() {
      Permit old = callTo("old");
      callTo("new");
      rig.pass(60);

      old.feedback(throttled(ofSeconds(9)));
      assertThat(rig.stats().pause()).isZero();
      callTo("new").feedback(throttled(ofSeconds(9)));
      assertThat(rig.stats().pause()).isEqualTo(ofSeconds(9));
    }
  }
}
