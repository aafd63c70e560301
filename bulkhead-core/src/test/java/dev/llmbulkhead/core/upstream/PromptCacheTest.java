package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Books.DOCUMENT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.request.Prefixes;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the table of prompts remembers and forgets. */
class PromptCacheTest {
  private static final long HERE = 1;

  private final PromptCache cache = new PromptCache();

  /** The same short prompt at each of many places makes as many keys. */
  private static final Prefixes PAGE = Books.prompt("x".repeat(2_048));

  private static long place(int number) {
    return ("place " + number).hashCode() * 0xD1B54A32D192ED03L;
  }

  private void add(int places) {
    IntStream.range(0, places).forEach(i -> cache.add(PAGE, place(i), Nanos.HOUR));
  }

  private long remembered(int places) {
    return IntStream.range(0, places)
        .filter(i -> cache.seen(PAGE, place(i), Nanos.HOUR) > 0)
        .count();
  }

  @Test
  void aWholePromptIsKnownForFiveMinutesAndOnlyWhereItWasSeen() {
    cache.add(DOCUMENT, HERE, 0);

    assertThat(cache.seen(DOCUMENT, HERE, 5 * Nanos.MINUTE - 1)).isEqualTo(1);
    assertThat(cache.seen(DOCUMENT, HERE, 5 * Nanos.MINUTE)).isZero();
    assertThat(cache.seen(DOCUMENT, HERE + 1, 0)).isZero();
  }

  @Test
  void aSmallerShareForgetsTheRestOfThePrompt() {
    cache.add(DOCUMENT, HERE, 0);

    cache.set(DOCUMENT, 0.3, HERE, 0);

    assertThat(cache.seen(DOCUMENT, HERE, 0)).isEqualTo(0.3);
  }

  @Test
  void promptsThatWereNotCachedPushNothingOutAndProlongNothing() {
    add(100);
    long before = remembered(100);

    IntStream.range(100, 3_000).forEach(i -> cache.set(PAGE, 0, place(i), Nanos.HOUR));

    assertThat(remembered(100)).isEqualTo(before);
    assertThat(IntStream.range(0, 100))
        .allMatch(i -> cache.seen(PAGE, place(i), Nanos.HOUR + 5 * Nanos.MINUTE) == 0);
  }

  @Test
  void itGrowsToKeepMostOfFiveTimesTheKeysThatItBeganWithRoomFor() {
    add(5_000);

    assertThat(remembered(5_000)).isGreaterThan(3_750);
    assertThat(remembered(100))
        .as("of the earliest, which every growth carried over")
        .isGreaterThan(25);
  }
}
