package dev.llmbulkhead.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.queue.Room.Call;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * A nested call passes the front only while the front needs what blocked callers hold. Of 1,000
 * tokens, two callers hold 300 each, a call that will end by itself 200, and the front needs 600.
 */
class NestedWaitersTest {
  private final Room rig = Room.fair(b -> b.tokenBudget(1_000));
  private final Call firstCaller = rig.call("t", 300).started();
  private final Call secondCaller = rig.call("t", 300).started();
  private final Call first;
  private final Call second;

  NestedWaitersTest() {
    rig.call("t", 200).started();
    rig.call("t", 600).queued();
    first = rig.call("t", 100).nestedIn(firstCaller).queued();
    second = rig.call("t", 100).nestedIn(secondCaller);
  }

  private void blockBothCallers() {
    second.queued();
    assertThat(rig.next()).isSameAs(first);
  }

  @Test
  void itPassesOnlyOnceBothCallersAreBlocked() {
    assertThat(rig.next()).isNull();

    blockBothCallers();
  }

  @Test
  void itWaitsAgainWhenTheOtherNestedCallLeaves() {
    blockBothCallers();

    rig.room.remove(second.waiter);

    assertThat(rig.next()).isNull();
  }

  @Test
  void itWaitsAgainWhenACallerHoldsLess() {
    blockBothCallers();

    rig.ledger.resize(secondCaller, 100);
    rig.room.freed(secondCaller);

    assertThat(rig.next()).isNull();
  }

  @Test
  void itWaitsAgainWhenTheBudgetGrows() {
    blockBothCallers();

    rig.ledger.apply(rig.ledger.limits().withTokenBudget(1_200));
    rig.room.limitsChanged();

    assertThat(rig.next()).isNull();
  }

  @Test
  void itPassesACallThatWaitsForASlotOfTheServerThatItsCallerIsOn() {
    Room full = Room.fair(b -> b);
    List<Call> running = Stream.generate(() -> full.call("t", 1).started()).limit(32).toList();
    full.call("t", 1).queued();
    assertThat(full.next()).isNull();

    Call nested = full.call("t", 1).nestedIn(running.getFirst()).queued();

    assertThat(full.next()).isSameAs(nested);
  }
}
