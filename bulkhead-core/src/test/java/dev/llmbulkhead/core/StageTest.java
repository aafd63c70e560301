package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.UNSHAREABLE_RESULT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.io.Reader;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;

/** A run whose callback returns a stage stays counted until that completes. */
class StageTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead = Fixtures.builder(2, time).tokenBudget(1_000).build();
  private final LlmBulkhead sharing = Fixtures.builder(2, time).deduplicate().build();
  private final CompletableFuture<Object> work = new CompletableFuture<>();

  private CompletableFuture<Object> follow(LlmBulkhead target) {
    return start(() -> target.run(REQUEST, _ -> CompletableFuture.<Object>completedFuture("own")))
        .result();
  }

  @Test
  void capacityIsHeldUntilTheStageCompletesAndIsBackBeforeTheCallerHears() {
    var heldOnCompletion =
        bulkhead
            .run(REQUEST, DEFAULTS, _ -> work, stage -> (TokenUsage) stage.resultNow())
            .thenApply(_ -> bulkhead.stats().inFlightTokens());

    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    work.complete(TokenUsage.of(100, 10));

    assertThat(heldOnCompletion).isCompletedWithValue(0L);
    assertThat(bulkhead.stats().counters().refundedTokens()).isEqualTo(40);
  }

  @Test
  void aStageThatFailsIsCancelledOrIsAlreadyCompleteReleases() {
    var failure = new IOException();
    var cancelled = new CompletableFuture<Object>();
    var fromFailed = bulkhead.run(REQUEST, DEFAULTS, _ -> work, stage -> (TokenUsage) stage.join());
    var fromCancelled = bulkhead.run(REQUEST, _ -> cancelled);

    work.completeExceptionally(failure);
    cancelled.cancel(true);
    CompletionStage<String> minimal =
        bulkhead.run(REQUEST, _ -> CompletableFuture.completedStage("done"));

    assertThat(fromFailed.exceptionNow()).isSameAs(failure);
    assertThat(fromCancelled).isCompletedExceptionally();
    assertThat(minimal.toCompletableFuture()).isCompletedWithValue("done");
    assertThat(bulkhead.stats().hookErrors()).isZero();
    assertIdle(bulkhead);
  }

  @Test
  void completingTheDependentFreesNothingSinceTheWorkGoesOn() throws InterruptedException {
    bulkhead.run(REQUEST, _ -> work).cancel(true);
    bulkhead.run(REQUEST, _ -> work).complete("fallback");

    assertThat(work).isNotDone();
    assertThat(bulkhead.drain(Duration.ZERO)).isEqualTo(new DrainResult(false, 2, 0));
    work.complete("done");
    assertIdle(bulkhead);
  }

  @Test
  void aFutureOfTheUsersOwnTypeKeepsThatType() {
    class Reply extends CompletableFuture<String> {}
    var own = new Reply();

    Reply first = sharing.run(REQUEST, _ -> own);
    Reply second = sharing.run(REQUEST, _ -> own);

    assertThat(sharing.stats().inFlight()).isPositive();
    own.complete("done");
    assertThat(first.resultNow() + second.resultNow()).isEqualTo("donedone");
    assertIdle(sharing);
  }

  @Test
  void eachCallerOfASharedCallGetsADependentOfItsOwn() {
    var returned = new CompletableFuture<CompletableFuture<Object>>();
    var leader = blocked(() -> sharing.run(REQUEST, _ -> returned.get()));
    var early = blocked(() -> sharing.run(REQUEST, _ -> new CompletableFuture<Object>()));
    returned.complete(work);

    leader.result().cancel(true);
    follow(sharing).cancel(true);
    CompletableFuture<Object> late = follow(sharing);
    assertThat(sharing.stats().inFlight()).isEqualTo(1);
    work.complete("shared");

    assertThat(early.result()).isCompletedWithValue("shared");
    assertThat(late).isCompletedWithValue("shared");
    assertThat(follow(sharing)).isCompletedWithValue("own");
    assertIdle(sharing);
  }

  @Test
  void followersShareTheFailureOfAStage() {
    var failure = new IOException();
    var leader = sharing.run(REQUEST, _ -> work);
    var follower = follow(sharing);

    work.completeExceptionally(failure);

    assertThat(List.of(leader.exceptionNow(), follower.exceptionNow())).containsOnly(failure);
    assertIdle(sharing);
  }

  @Test
  void aStagesValueThatCanBeConsumedOnceIsTheLeadersAlone() {
    var leader = sharing.run(REQUEST, _ -> work);
    var follower = follow(sharing);

    work.complete(Reader.nullReader());

    assertThat(leader.resultNow()).isInstanceOf(Reader.class);
    assertThat(((BulkheadRejectedException) follower.exceptionNow()).reason())
        .isEqualTo(UNSHAREABLE_RESULT);
  }
}
