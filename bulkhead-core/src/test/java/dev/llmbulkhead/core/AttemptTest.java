package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.RATE_LIMIT;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Attempts within an admitted call, and how an adapter finds that call. */
class AttemptTest {
  private static final TokenUsage USAGE = TokenUsage.of(30, 5);

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).tokenBudget(150).deduplicate().build();

  @Test
  void currentCallIsTheInnermostCallbackOfThisBulkheadOnThisThread() {
    LlmBulkhead other = Fixtures.builder(2, time).build();

    other.run(
        REQUEST,
        outer -> {
          assertThat(bulkhead.currentCall()).isEmpty();
          assertThat(start(other::currentCall).result()).isEmpty();
          other.run(REQUEST, inner -> assertThat(other.currentCall()).containsSame(inner));
          return assertThat(other.currentCall()).containsSame(outer);
        });
    other.run(
        REQUEST,
        DEFAULTS.withBorrowDeadline(SECOND),
        call -> assertThat(other.currentCall()).containsSame(call));
    assertThatThrownBy(() -> other.run(REQUEST, _ -> List.of().getFirst()));
    keep(other.acquire(REQUEST).orElseThrow());

    assertThat(other.currentCall()).isEmpty();
  }

  @Test
  void attemptsUseTheCallsCapacityAndTheirUsageAddsUp() {
    var events = record(bulkhead, BulkheadEvent.class);

    bulkhead.run(
        REQUEST,
        call -> {
          CallOptions within = DEFAULTS.within(call);
          bulkhead.acquire(REQUEST, within).orElseThrow().release(USAGE);
          return bulkhead.run(
              REQUEST,
              within,
              attempt -> {
                assertThat(attempt.id()).isEqualTo(call.id());
                assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
                return bulkhead.run(REQUEST, DEFAULTS.within(attempt), c -> c.reportUsage(USAGE));
              });
        });

    assertThat(events)
        .hasExactlyElementsOfTypes(EventRecords.Admitted.class, EventRecords.Released.class);
    assertThat(((BulkheadEvent.Released) events.getLast()).usage()).hasValue(TokenUsage.of(60, 10));
    assertThat(bulkhead.stats().counters().consumedTokens()).isEqualTo(70);
    assertIdle(bulkhead);
  }

  @Test
  void anAttemptThatOutlivesTheCallbackKeepsTheCapacityHeld() {
    Stream<TokenUsage> reply =
        bulkhead.run(
            REQUEST,
            call -> bulkhead.stream(REQUEST, DEFAULTS.within(call), _ -> Stream.of(USAGE), u -> u));

    assertThat(rejection(bulkhead.acquire(REQUEST)).reason()).isEqualTo(BUDGET_LIMIT);
    assertThat(reply.toList()).containsExactly(USAGE);

    assertThat(bulkhead.stats().counters().consumedTokens()).isEqualTo(35);
    assertIdle(bulkhead);
  }

  @Test
  void anAttemptOfAnEndedOrForeignCallIsAdmittedOnItsOwn() {
    Call ended = bulkhead.run(REQUEST, call -> call);
    Call foreign = Fixtures.builder(1, time).build().acquire(REQUEST).orElseThrow();

    Permit own = keep(bulkhead.acquire(REQUEST, DEFAULTS.within(ended)).orElseThrow());

    assertThat(own.id()).isNotEqualTo(ended.id());
    assertThat(bulkhead.acquire(REQUEST, DEFAULTS.within(foreign))).isInstanceOf(Rejection.class);
  }

  @Test
  void closingDoesNotCutOffTheAttemptsOfARunningCall() {
    Permit call = keep(bulkhead.acquire(REQUEST).orElseThrow());
    bulkhead.close();

    assertThat(bulkhead.<String, RuntimeException>run(REQUEST, DEFAULTS.within(call), _ -> "ran"))
        .isEqualTo("ran");
    call.release();
    assertIdle(bulkhead);
  }

  @Test
  void wouldAdmitKnowsThatAnAttemptNeedsNoCapacity() {
    Permit call = keep(bulkhead.acquire(REQUEST).orElseThrow());
    CallOptions within = DEFAULTS.within(call);

    for (int attempt = 0; attempt < 2; attempt++) {
      assertThat(bulkhead.wouldAdmit(REQUEST, within).outcome())
          .isEqualTo(Preview.Outcome.ADMITTED);
      bulkhead.acquire(REQUEST, within).orElseThrow().release();
    }
    call.release();
    assertIdle(bulkhead);
  }

  @Test
  void anAttemptOfABypassedCallIsBypassedWithIt() {
    LlmBulkhead observing = Fixtures.builder(0, time).mode(Mode.OBSERVE).build();

    Call attempt =
        observing.run(REQUEST, call -> observing.run(REQUEST, DEFAULTS.within(call), c -> c));

    assertThat(attempt.bypassed()).isPresent();
    assertThat(observing.stats().bypasses().total()).isEqualTo(1);
    assertIdle(observing);
  }

  /**
   * Refusing the attempt ends its call, whose slot comes free while the waiters are gone through.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void refusingTheLastAttemptOfAReleasedCallGivesEveryWaiterOneVerdict(boolean byClosing) {
    Quota quota = Quota.settled().tokensPerMinute(1_000);
    LlmBulkhead fair = Fixtures.builder(1, time).fairQueue(5).quota(quota).build();
    Permit call = keep(fair.acquire(REQUEST).orElseThrow());
    fair.acquire(REQUEST, DEFAULTS.within(call)).orElseThrow().release();
    var attempt = fair.acquireAsync(REQUEST, reserving(900, 0).within(call));
    var waiter = keep(fair.acquireAsync(REQUEST, reserving(1, 0)));
    call.release();
    assertThat(fair.stats().pending()).isEqualTo(2);

    if (byClosing) {
      fair.close();
    } else {
      fair.applyLimits(
          fair.limits().nextRevision().withQuota(Quota.settled().tokensPerMinute(800)));
    }
    time.runDue();

    assertThat(rejection(attempt.resultNow()).reason())
        .isEqualTo(byClosing ? SHUTDOWN : RATE_LIMIT);
    if (byClosing) {
      assertThat(rejection(waiter.resultNow()).reason()).isEqualTo(SHUTDOWN);
    } else {
      waiter.resultNow().orElseThrow().release();
    }
    assertIdle(fair);
  }
}
