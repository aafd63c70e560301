package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.UNSHAREABLE_RESULT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.PROMPT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.request;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.net.SocketTimeoutException;
import java.net.http.HttpResponse;
import java.nio.channels.Channels;
import java.nio.channels.ClosedByInterruptException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Which calls share a run, and what the followers get. */
class DeduplicationTest {
  private final SimulatedTime time = new SimulatedTime();
  private final CompletableFuture<Object> reply = new CompletableFuture<>();

  private LlmBulkhead bulkhead = build(Deduplication.defaults());

  private LlmBulkhead build(Deduplication settings) {
    return Fixtures.builder(9, time)
        .tokenBudget(10_000)
        .admissionClass("a", ClassLimits.none())
        .admissionClass("b", ClassLimits.none())
        .deduplicate(settings)
        .build();
  }

  /** Starts a call whose callback returns the reply, or throws it. */
  private Caller<Object> lead(LlmRequest request, CallOptions options) {
    return blocked(
        () ->
            bulkhead.run(
                request,
                options,
                _ -> {
                  if (reply.get() instanceof Exception failure) {
                    throw failure;
                  }
                  return reply.get();
                }));
  }

  private Caller<Object> follow() {
    return blocked(() -> bulkhead.<Object, RuntimeException>run(REQUEST, _ -> "own"));
  }

  private void assertRunsAlone(LlmRequest request, CallOptions options) {
    assertThat(start(() -> bulkhead.run(request, options, _ -> "own")).result()).isEqualTo("own");
  }

  @Test
  void followersTakeNoCapacityAndGetTheLeadersResultWhichIsNotKept() {
    var hits = record(bulkhead, BulkheadEvent.Deduplicated.class);
    var callers = List.of(lead(request(PROMPT), DEFAULTS), follow(), follow());

    assertThat(bulkhead.stats().dedup()).isEqualTo(new Snapshots.Dedup(1, 2, 2));
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    reply.complete("shared");

    assertThat(callers).extracting(Caller::result).containsOnly("shared");
    assertThat(bulkhead.stats().dedup()).isEqualTo(new Snapshots.Dedup(0, 0, 2));
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(1);
    assertThat(hits).hasSize(2).containsOnly(new EventRecords.Deduplicated(REQUEST, DEFAULTS));
    assertRunsAlone(REQUEST, DEFAULTS);
  }

  @Test
  void aNullResultIsSharedToo() {
    lead(REQUEST, DEFAULTS);
    var follower = follow();

    reply.complete(null);

    assertThat(follower.result()).isNull();
  }

  static Stream<Exception> sharedFailures() {
    return Stream.of(
        new IOException(), new SocketTimeoutException(), new InterruptedIOException("timeout"));
  }

  @ParameterizedTest
  @MethodSource("sharedFailures")
  void followersGetTheExceptionOfTheLeadersCallback(Exception failure) {
    var callers = List.of(lead(REQUEST, DEFAULTS), follow());

    reply.complete(failure);

    assertThat(callers).extracting(Caller::failure).containsOnly(failure);
    assertIdle(bulkhead);
  }

  static Stream<Exception> interruptions() {
    return Stream.of(
        new InterruptedException(),
        new UncheckedIOException(new ClosedByInterruptException()),
        new IllegalStateException(new IOException(new InterruptedIOException())));
  }

  @ParameterizedTest
  @MethodSource("interruptions")
  void followersDoNotInheritAnInterrupt(Exception failure) {
    var leader = lead(REQUEST, DEFAULTS);
    var follower = follow();

    reply.complete(failure);

    assertThat(leader.failure()).isSameAs(failure);
    assertThat(follower.result()).isEqualTo("own");
  }

  @Test
  void followersDoNotGetWhatALeaderWithItsFlagSetReturned() {
    var leader = blocked(() -> bulkhead.run(REQUEST, _ -> reply.join()));
    var follower = follow();

    leader.interrupt();
    reply.complete("cut short");

    assertThat(leader.result()).isEqualTo("cut short");
    assertThat(follower.result()).isEqualTo("own");
  }

  @Test
  void followersDoNotInheritTheLeadersDeadline() {
    var leader = lead(REQUEST, DEFAULTS.withBorrowDeadline(SECOND));
    var follower = follow();

    time.advance(SECOND);

    assertThat(leader.failure()).isInstanceOf(BorrowDeadlineException.class);
    assertThat(follower.result()).isEqualTo("own");
  }

  @Test
  void scopeClassTenantAndModePartitionTheKeys() {
    lead(REQUEST, DEFAULTS);
    lead(REQUEST, DEFAULTS.withDedupScope("x").withTenant("yz"));

    assertRunsAlone(REQUEST, DEFAULTS.withDedupScope(""));
    assertRunsAlone(REQUEST, DEFAULTS.withTenant(""));
    assertRunsAlone(REQUEST, DEFAULTS.withClass("b"));
    assertRunsAlone(REQUEST, DEFAULTS.withMode(Mode.OBSERVE));
    assertRunsAlone(REQUEST, DEFAULTS.withDedupScope("xy").withTenant("z"));
    assertRunsAlone(REQUEST, DEFAULTS.withDedupScope("yz").withTenant("x"));
    assertRunsAlone(REQUEST.toBuilder().param("temperature", 1).build(), DEFAULTS);
    lead(REQUEST, DEFAULTS.withClass("a").withMode(Mode.ENFORCE).withPriority(Priority.HIGH));

    assertThat(bulkhead.stats().dedup()).isEqualTo(new Snapshots.Dedup(2, 1, 1));
    reply.complete("done");
  }

  @Test
  void aCallThatOptsOutNeitherLeadsNorFollowsAndOnlyRunShares() {
    lead(REQUEST, DEFAULTS.withoutDedup());
    assertRunsAlone(REQUEST, DEFAULTS);
    lead(REQUEST, DEFAULTS);

    assertRunsAlone(REQUEST, DEFAULTS.withoutDedup());
    assertThat(keep(bulkhead.acquire(REQUEST))).isInstanceOf(Permit.class);
    assertThat(bulkhead.stream(REQUEST, DEFAULTS, _ -> Stream.of("own"), _ -> null).toList())
        .containsExactly("own");
    reply.complete("done");
  }

  @Test
  void aParameterThatCannotBeKeyedTurnsSharingOff() {
    LlmRequest opaque = REQUEST.toBuilder().param("client", new Object()).build();
    lead(opaque, DEFAULTS);

    assertRunsAlone(opaque, DEFAULTS);
    reply.complete("done");
  }

  @Test
  void aCustomKeyDecidesWhatIsIdenticalAndAnEmptyOneOptsOut() {
    bulkhead = build(Deduplication.defaults().withKey(r -> r.model().isEmpty() ? "same" : ""));
    LlmRequest named = REQUEST.toBuilder().model("other").build();
    lead(request("another prompt"), DEFAULTS);
    lead(named, DEFAULTS);
    var follower = follow();

    assertRunsAlone(named, DEFAULTS);
    assertRunsAlone(REQUEST, DEFAULTS.withTenant("acme"));
    reply.complete("shared");

    assertThat(follower.result()).isEqualTo("shared");
  }

  @Test
  void shareResultRunsOnceForEachFollowerBeforeTheLeaderReturnsAndFailsOnlyOne() {
    var copies = new AtomicInteger();
    var fault = new IllegalStateException();
    bulkhead =
        build(
            Deduplication.defaults()
                .withShareResult(
                    _ -> {
                      if (copies.incrementAndGet() == 2) {
                        throw fault;
                      }
                      return "copy " + copies;
                    }));
    var leader = blocked(() -> List.of(bulkhead.run(REQUEST, _ -> reply.get()), copies.get()));
    var followers = List.of(follow(), follow(), follow());
    var original = new StringReader("once");

    reply.complete(original);

    assertThat(leader.result()).containsExactly(original, 3);
    assertThat(followers.get(0).result()).isEqualTo("copy 1");
    assertThat(followers.get(1).failure()).isSameAs(fault);
    assertThat(followers.get(2).result()).isEqualTo("copy 3");
  }

  static Stream<Arguments> results() {
    InputStream bytes = InputStream.nullInputStream();
    return Stream.of(
        arguments("InputStream", bytes, false),
        arguments("Reader", Reader.nullReader(), false),
        arguments("channel", Channels.newChannel(bytes), false),
        arguments("BaseStream", IntStream.empty(), false),
        arguments("Iterator", Collections.emptyIterator(), false),
        arguments("Publisher", (Flow.Publisher<Object>) _ -> {}, false),
        arguments("AutoCloseable", (AutoCloseable) () -> {}, false),
        arguments("streamed response", responseWith(bytes), false),
        arguments("whole response", responseWith("text"), true),
        arguments("list of streams", List.of(bytes), true));
  }

  private static Object responseWith(Object body) {
    return Proxy.newProxyInstance(
        DeduplicationTest.class.getClassLoader(),
        new Class<?>[] {HttpResponse.class},
        (_, method, _) -> method.getName().equals("body") ? body : "a response");
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("results")
  void aResultThatCanBeConsumedOnceIsTheLeadersAlone(String kind, Object result, boolean shared) {
    var leader = lead(REQUEST, DEFAULTS);
    var follower = follow();

    reply.complete(result);

    assertThat(leader.result()).as(kind).isSameAs(result);
    if (shared) {
      assertThat(follower.result()).isSameAs(result);
    } else {
      assertThat(follower.rejection().reason()).isEqualTo(UNSHAREABLE_RESULT);
      assertThat(bulkhead.stats().counters().rejected(UNSHAREABLE_RESULT)).isEqualTo(1);
    }
  }

  @Test
  void anIdenticalCallFromInsideTheLeaderIsAdmittedOnItsOwn() {
    Callable<Integer> inner = () -> bulkhead.run(REQUEST, _ -> bulkhead.stats().inFlight());

    for (CallOptions options : List.of(DEFAULTS, DEFAULTS.withBorrowDeadline(SECOND))) {
      assertThat(start(() -> bulkhead.run(REQUEST, options, _ -> inner.call())).result())
          .isEqualTo(2);
    }
    assertThat(start(() -> bulkhead.run(REQUEST, _ -> start(inner).result())).result())
        .isEqualTo(2);
    assertIdle(bulkhead);
  }

  @Test
  void aClosedBulkheadTakesNoNewFollowersAndServesTheOldOnes() {
    lead(REQUEST, DEFAULTS);
    var early = follow();

    bulkhead.close();

    assertThat(start(() -> bulkhead.run(REQUEST, _ -> "own")).rejection().reason())
        .isEqualTo(SHUTDOWN);
    reply.complete("shared");
    assertThat(early.result()).isEqualTo("shared");
  }
}
