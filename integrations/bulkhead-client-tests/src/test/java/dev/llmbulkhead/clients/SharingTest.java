package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Identical calls share one reply, whatever the user's own settings, and no others do. */
@ParameterizedClass
@EnumSource(Clients.class)
class SharingTest extends Scenario {
  SharingTest(Clients kind) {
    super(kind);
  }

  /** A key that makes all requests identical, and a copier that knows only the user's type. */
  private static final Deduplication CARELESS =
      Deduplication.defaults().withKey(_ -> "same").withShareResult(result -> (String) result);

  @Test
  void eachFollowerReadsAReplyOfItsOwn() throws Exception {
    use(slots(1).deduplicate(CARELESS));
    provider.holdAll();
    List<Answer> answers =
        Stream.of("1", "2", "3")
            .map(id -> start(Ask.plain().with(Map.of("traceparent", id))))
            .toList();
    awaitFollowers(2);

    provider.releaseAll();

    for (Answer answer : answers) {
      assertThat(answer.get()).isEqualTo(TEXT);
    }
    assertThat(provider.calls()).hasSize(1);
    assertThat(releases(1).getFirst().complete()).isTrue();
    assertThat(releases(1).getFirst().usage().orElseThrow().output()).isEqualTo(OUTPUT_TOKENS);
  }

  @Test
  void tenantsCredentialsAndStreamsShareNothing() throws Exception {
    use(slots(10).deduplicate(CARELESS));
    provider.holdAll();
    start(Ask.plain());
    start(Ask.plain().with(Caller.ofTenant("acme").headers()));
    start(Ask.plain().with(Map.of("x-gateway-token", "secret")));
    start(Ask.stream());
    start(Ask.stream());
    client = open(HttpBulkhead.of(bulkhead), "other key", 0);
    start(Ask.plain());

    provider.awaitCalls(6);

    provider.releaseAll();
    assertThat(releases(6)).hasSize(6);
    assertThat(bulkhead.stats().dedup().hits()).isZero();
  }

  @Test
  void aFollowerOutlivesItsLeadersCancel() throws Exception {
    use(slots(1).deduplicate());
    provider.enqueue(Reply.normal().held());
    Answer leader = start(Ask.plain());
    provider.awaitCall(1);
    Answer follower = start(Ask.plain());
    awaitFollowers(1);

    leader.cancel();

    assertThat(follower.get()).isEqualTo(TEXT);
    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
  }

  @Test
  void aLeaderOutlivesItsFollowersCancel() throws Exception {
    use(slots(1).deduplicate());
    provider.holdAll();
    Answer leader = start(Ask.plain());
    provider.awaitCall(1);
    Answer follower = start(Ask.plain());
    awaitFollowers(1);

    follower.cancel();
    awaitFollowers(0);
    provider.releaseAll();

    assertThat(leader.get()).isEqualTo(TEXT);
    follower.failure();
  }

  @Test
  void aReplyThatBreaksOffFailsItsFollowersToo() throws Exception {
    use(slots(1).deduplicate());
    provider.enqueue(Reply.normal().held().droppedAfterChunks(1));
    Answer leader = start(Ask.plain());
    provider.awaitCall(1);
    Answer follower = start(Ask.plain());
    awaitFollowers(1);

    provider.releaseAll();

    assertThat(follower.failure()).hasSameClassAs(leader.failure());
    assertThat(releases(1).getFirst().complete()).isFalse();
  }

  @Test
  void aLeaderCanBeRefusedOrCancelledInTheQueue() throws Exception {
    use(slots(1).maxQueue(1).deduplicate());
    try (Permit _ = takeSlot()) {
      Answer queued = start(Ask.plain());
      awaitPending(1);
      assertThat(refusal(ask(Ask.plain().with(Caller.ofTenant("acme").headers()))))
          .isEqualTo(RejectReason.QUEUE_LIMIT);

      queued.cancel();

      awaitPending(0);
    }
    assertThat(provider.calls()).isEmpty();
  }

  private void awaitFollowers(int count) {
    await(count + " followers", () -> bulkhead.stats().dedup().followers() == count);
  }
}
