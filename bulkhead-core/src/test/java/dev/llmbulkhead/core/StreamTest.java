package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.record;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A streamed reply stays counted until its reading ends. Each element is the output so far. */
class StreamTest {
  private final LlmBulkhead bulkhead =
      Fixtures.builder(2, new SimulatedTime()).tokenBudget(1_000).build();
  private final List<BulkheadEvent.Released> released =
      record(bulkhead, BulkheadEvent.Released.class);
  private final AtomicInteger closes = new AtomicInteger();

  private Stream<Integer> stream(Stream<Integer> source) {
    return bulkhead.stream(
        REQUEST,
        DEFAULTS,
        _ -> source.onClose(closes::incrementAndGet),
        output -> output == 0 ? null : TokenUsage.of(100, output));
  }

  private void assertEndedOnce() {
    assertThat(closes).hasValue(1);
    assertThat(released).hasSize(1);
    assertThat(bulkhead.stats().leakedStreams()).isZero();
    assertIdle(bulkhead);
  }

  @Test
  void usageIsReadFromEachElementAsItPasses() {
    Stream<Integer> reply = stream(Stream.of(0, 60, 0, 70));
    assertThat(bulkhead.stats().inFlight()).isEqualTo(1);

    assertThat(reply.map(_ -> bulkhead.stats().inFlightTokens()).toList())
        .containsExactly(150L, 160L, 160L, 170L);

    assertEndedOnce();
    assertThat(released.getFirst().usage()).hasValue(TokenUsage.of(100, 70));
    assertThat(released.getFirst().complete()).isTrue();
  }

  static Stream<Arguments> terminalOperations() {
    return Stream.of(
        terminal("count", Stream::count, 5L),
        terminal("findFirst", Stream::findFirst, Optional.of(1)),
        terminal("anyMatch", s -> s.anyMatch(i -> i == 2), true),
        terminal("limit", s -> s.limit(2).toList(), List.of(1, 2)),
        terminal("limit of 0", s -> s.limit(0).toList(), List.of()),
        terminal(
            "takeWhile", s -> s.takeWhile(i -> i < 3).collect(Collectors.toSet()), Set.of(1, 2)),
        terminal("mapToInt", s -> s.mapToInt(i -> i).limit(2).sum(), 3),
        terminal("flatMap", s -> s.flatMap(i -> Stream.of(i, i)).skip(2).findAny(), Optional.of(2)),
        terminal(
            "gather",
            s -> s.gather(Gatherers.windowFixed(2)).findFirst(),
            Optional.of(List.of(1, 2))),
        terminal("collect", s -> s.collect(Collectors.counting()), 5L),
        terminal("sorted", s -> s.sorted(Comparator.reverseOrder()).findFirst(), Optional.of(5)),
        terminal("parallel", s -> s.parallel().findFirst(), Optional.of(1)),
        terminal("toArray", s -> s.toArray().length, 5));
  }

  private static Arguments terminal(
      String name, Function<Stream<Integer>, Object> read, Object result) {
    return arguments(name, read, result);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("terminalOperations")
  void anyTerminalOperationReleasesWithoutAClose(
      String name, Function<Stream<Integer>, Object> read, Object result) {
    assertThat(read.apply(stream(Stream.of(1, 2, 3, 4, 5)))).as(name).isEqualTo(result);
    assertEndedOnce();
  }

  @Test
  void anEndlessReplyIsReadNoFurtherThanNeeded() {
    assertThat(stream(Stream.iterate(1, i -> i + 1)).filter(i -> i == 3).findFirst()).hasValue(3);

    assertEndedOnce();
    assertThat(released.getFirst().usage()).hasValue(TokenUsage.of(100, 3));
    assertThat(released.getFirst().complete()).isFalse();
  }

  @Test
  void anIteratorHoldsUntilItsEnd() {
    Iterator<Integer> reply = stream(Stream.of(1, 2)).iterator();

    assertThat(reply.next()).isEqualTo(1);
    assertThat(bulkhead.stats().inFlight()).isEqualTo(1);
    assertThat(reply.next()).isEqualTo(2);
    assertThat(reply.hasNext()).isFalse();

    assertEndedOnce();
  }

  @Test
  void closingReleasesOnce() {
    Stream<Integer> reply = stream(Stream.of(1, 2)).map(i -> -i);
    assertThat(reply.iterator().next()).isEqualTo(-1);

    reply.close();
    reply.close();

    assertEndedOnce();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureOfTheSourceOrOfTheReaderReleases(boolean inSource) {
    var failure = new UncheckedIOException(new IOException());
    Consumer<Integer> failing =
        i -> {
          if (i == 2) {
            throw failure;
          }
        };
    Stream<Integer> reply = stream(Stream.of(1, 2, 3).peek(inSource ? failing : _ -> {}));

    assertThatThrownBy(() -> reply.forEach(failing)).isSameAs(failure);

    assertEndedOnce();
    assertThat(released.getFirst().complete()).isFalse();
  }

  @Test
  void aCallbackThatThrowsOrReturnsNoStreamReleases() {
    var failure = new IOException();
    BulkheadCallback<Stream<Integer>, IOException> failing =
        _ -> {
          throw failure;
        };

    assertThatThrownBy(() -> bulkhead.stream(REQUEST, DEFAULTS, failing, _ -> null))
        .isSameAs(failure);
    assertThatThrownBy(() -> bulkhead.stream(REQUEST, DEFAULTS, _ -> null, _ -> null))
        .isInstanceOf(NullPointerException.class);
    assertIdle(bulkhead);
  }

  @Test
  void aSourceThatFailsToCloseStillReleases() {
    Stream<Integer> reply =
        stream(
            Stream.of(1)
                .onClose(
                    () -> {
                      throw new IllegalStateException();
                    }));

    assertThatIllegalStateException().isThrownBy(reply::close);
    assertEndedOnce();
  }

  @Test
  void aUsageReaderThatThrowsLosesNoElement() {
    assertThat(
            bulkhead.stream(REQUEST, DEFAULTS, _ -> Stream.of(-1, 2), i -> TokenUsage.of(100, i))
                .toList())
        .containsExactly(-1, 2);
    assertThat(bulkhead.stats().hookErrors()).isEqualTo(1);
  }

  @Test
  @Tag("slow")
  void aDroppedStreamIsReleasedWhenCollectedAndCountedButOneInUseIsNot() {
    Iterator<Integer> kept = stream(Stream.of(1, 2)).iterator();
    assertThat(stream(Stream.of(1, 2)).iterator().next()).isEqualTo(1);

    await(
        () -> {
          System.gc();
          return released.size() == 1;
        });

    assertThat(closes).hasValue(1);
    assertThat(bulkhead.stats().leakedStreams()).isEqualTo(1);
    assertThat(bulkhead.stats().inFlight()).isEqualTo(1);
    assertThat(kept).toIterable().containsExactly(1, 2);
  }
}
