package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What bounds a follower's wait for its leader. */
class FollowerWaitTest {
  private static final Duration QUEUE_TIMEOUT = Duration.ofSeconds(10);
  private static final CallOptions PATIENT = DEFAULTS.withTimeout(Duration.ofHours(1));

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(5).queueTimeout(QUEUE_TIMEOUT).deduplicate().build();
  private final CompletableFuture<String> reply = new CompletableFuture<>();

  private Caller<String> call(CallOptions options) {
    return blocked(() -> bulkhead.run(REQUEST, options, _ -> reply.get()));
  }

  @Test
  void itsPatienceCountsOnlyWhileItsLeaderRuns() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var leader = call(PATIENT);
    List<Duration> asked = new CopyOnWriteArrayList<>();
    var follower =
        call(
            PATIENT.withFollowerPatience(
                waited -> {
                  asked.add(waited);
                  if (waited.compareTo(SECOND) >= 0) {
                    throw new IllegalStateException("too long");
                  }
                  return SECOND;
                }));

    time.advance(SECOND);
    await(() -> asked.size() == 2);
    follower.awaitBlocked();
    holder.release();
    await(() -> reply.getNumberOfDependents() == 1);
    time.advance(SECOND);

    assertThat(follower.failure()).hasMessage("too long");
    assertThat(asked).containsExactly(Duration.ZERO, Duration.ZERO, SECOND);
    assertThat(bulkhead.stats().dedup().followers()).isZero();
    reply.complete("own");
    assertThat(leader.result()).isEqualTo("own");
  }

  @Test
  void itsOwnInterruptOrTimeoutEndsItsWaitAlone() {
    var leader = call(DEFAULTS);
    var interrupted = call(DEFAULTS);
    var hurried = call(DEFAULTS.withTimeout(SECOND));
    var other = call(DEFAULTS);

    interrupted.interrupt();
    time.advance(SECOND);

    assertThat(interrupted.rejection().reason()).isEqualTo(ABORTED);
    assertThat(interrupted.endedInterrupted()).isTrue();
    assertThat(hurried.rejection().reason()).isEqualTo(TIMEOUT);
    assertThat(bulkhead.stats().dedup().followers()).isEqualTo(1);
    reply.complete("shared");
    assertThat(List.of(leader.result(), other.result())).containsOnly("shared");
    assertThat(bulkhead.stats().counters().rejected()).isEqualTo(2);
  }

  @Test
  void theQueueTimeoutBoundsOnlyTheWaitBehindAQueuedLeader() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var admitted = record(bulkhead, BulkheadEvent.Admitted.class);
    call(PATIENT);
    var early = call(DEFAULTS);
    time.advance(SECOND);
    var late = call(DEFAULTS);

    time.advance(QUEUE_TIMEOUT.minus(SECOND));
    assertThat(early.rejection().reason()).isEqualTo(TIMEOUT);
    holder.release();
    await(() -> reply.getNumberOfDependents() == 1);
    var afterTheGrant = call(DEFAULTS);
    time.advance(Duration.ofMinutes(50));
    reply.complete("shared");

    assertThat(List.of(late.result(), afterTheGrant.result())).containsOnly("shared");
    assertThat(admitted).hasSize(1);
    assertThat(time.scheduled()).isZero();
  }

  @Test
  void whenTheLeaderIsRefusedOneFollowerLeadsTheRest() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var leader = call(DEFAULTS.withTimeout(SECOND));
    var followers = List.of(call(PATIENT), call(PATIENT), call(PATIENT));

    time.advance(SECOND);
    assertThat(leader.rejection().reason()).isEqualTo(TIMEOUT);
    await(() -> bulkhead.stats().pending() == 1 && bulkhead.stats().dedup().followers() == 2);
    holder.release();
    reply.complete("shared");

    assertThat(followers).extracting(Caller::result).containsOnly("shared");
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(2);
    assertThat(bulkhead.stats().dedup().hits()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFollowerStartsAgainWithinWhatIsLeftOfItsTimeout(boolean own) {
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var leader = call(DEFAULTS.withTimeout(SECOND));
    var follower = call(own ? DEFAULTS.withTimeout(QUEUE_TIMEOUT) : DEFAULTS);

    time.advance(SECOND);
    assertThat(leader.rejection().reason()).isEqualTo(TIMEOUT);
    await(() -> bulkhead.stats().pending() == 1 && time.scheduled() == 1);

    assertThat(time.untilNextTask()).hasValue(QUEUE_TIMEOUT.minus(SECOND));
    time.advance(QUEUE_TIMEOUT.minus(SECOND));
    assertThat(follower.rejection().reason()).isEqualTo(TIMEOUT);
  }

  @Test
  void closingRefusesAQueuedLeaderAndItsFollowers() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var callers = List.of(call(DEFAULTS), call(DEFAULTS), call(DEFAULTS));

    bulkhead.close();
    holder.release();

    assertThat(callers).extracting(caller -> caller.rejection().reason()).containsOnly(SHUTDOWN);
    assertIdle(bulkhead);
  }

  @Test
  void anObservedFollowerThatTimesOutRunsItsOwnCallback() {
    CallOptions observed = DEFAULTS.withMode(Mode.OBSERVE).withTimeout(SECOND);
    var leader = call(observed);
    var follower = blocked(() -> bulkhead.run(REQUEST, observed, Call::id));

    time.advance(SECOND);

    assertThat(follower.result()).startsWith("shadow-");
    reply.complete("done");
    assertThat(leader.result()).isEqualTo("done");
    assertIdle(bulkhead);
  }

  @Test
  void callsToDifferentUpstreamsShareNothing() {
    LlmBulkhead roomy = Fixtures.builder(2, time).deduplicate().build();
    var first = blocked(() -> roomy.run(REQUEST, DEFAULTS.withUpstream("a"), _ -> reply.get()));

    assertThat(roomy.<String, RuntimeException>run(REQUEST, DEFAULTS.withUpstream("b"), _ -> "own"))
        .isEqualTo("own");
    reply.complete("first");
    assertThat(first.result()).isEqualTo("first");
  }

  @Test
  void aHighPriorityCallDoesNotWaitForAQueuedNormalLeader() {
    LlmBulkhead reserved =
        Fixtures.builder(9, time)
            .fairQueue(9)
            .tokenBudget(300)
            .highPriorityReserve(150)
            .deduplicate()
            .build();
    Permit holder = reserved.acquire(REQUEST).orElseThrow();
    var leader = blocked(() -> reserved.run(REQUEST, _ -> "normal"));

    var urgent =
        Fixtures.start(
            () -> reserved.run(REQUEST, DEFAULTS.withPriority(Priority.HIGH), _ -> "high"));

    assertThat(urgent.result()).isEqualTo("high");
    holder.release();
    assertThat(leader.result()).isEqualTo("normal");
  }

  @Test
  void afterAnHourAFollowerGoesOnAloneAndNobodyJoinsThatFlight() {
    LlmBulkhead roomy = Fixtures.builder(9, time).deduplicate().build();
    var leader = blocked(() -> roomy.run(REQUEST, _ -> reply.get()));
    var follower = blocked(() -> roomy.run(REQUEST, _ -> "alone"));

    time.advance(Duration.ofMinutes(59));
    assertThat(follower.isDone()).isFalse();
    time.advance(Duration.ofMinutes(1));

    assertThat(follower.result()).isEqualTo("alone");
    assertThat(roomy.<String, RuntimeException>run(REQUEST, _ -> "later")).isEqualTo("later");
    reply.complete("stuck");
    assertThat(leader.result()).isEqualTo("stuck");
    Fixtures.assertIdle(roomy);
  }
}
