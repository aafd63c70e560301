package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A limit on requests that is unlike any of the judge's providers', in how it refills or in what it
 * says about itself.
 *
 * @param perSecond the calls that it allows in the long run
 */
record OddLimit(String name, Account format, double perSecond, Supplier<Front> front) {
  private static final long SECOND = 1_000_000_000L;
  private static final Account OPENAI = Account.ALL.getFirst();
  private static final Account AZURE = Account.ALL.get(2);

  static final List<OddLimit> ALL =
      List.of(
          new OddLimit(
              "5 a second in bursts of 5, bare 429s",
              OPENAI,
              5,
              () -> bucket(5, 5, 429, _ -> new Object[0])),
          new OddLimit(
              "2 a second with no burst, bare 429s",
              OPENAI,
              2,
              () -> bucket(2, 1, 429, _ -> new Object[0])),
          new OddLimit(
              "20 a second in bursts of 2, bare 503s",
              OPENAI,
              20,
              () -> bucket(20, 2, 503, _ -> new Object[0])),
          new OddLimit(
              "600 a minute in one burst, bare 429s",
              OPENAI,
              10,
              () -> bucket(10, 600, 429, _ -> new Object[0])),
          new OddLimit(
              "20 in each second, bare 429s",
              OPENAI,
              20,
              () -> window(20, 1, (_, _) -> new Object[0])),
          new OddLimit(
              "600 in each minute, bare 429s",
              OPENAI,
              10,
              () -> window(600, 60, (_, _) -> new Object[0])),
          new OddLimit(
              "600 in each minute, 429s that name its end",
              OPENAI,
              10,
              () ->
                  window(
                      600,
                      60,
                      (left, reset) ->
                          left < 0 ? new Object[] {"retry-after", reset} : new Object[0])),
          new OddLimit(
              "600 in each minute, remainders and no reset",
              OPENAI,
              10,
              () ->
                  window(
                      600,
                      60,
                      (left, _) ->
                          new Object[] {
                            "x-ratelimit-limit-req-minute",
                            600,
                            "x-ratelimit-remaining-req-minute",
                            Math.max(0, left)
                          })),
          new OddLimit(
              "600 in each minute, a gateway's headers",
              OPENAI,
              10,
              () ->
                  window(
                      600,
                      60,
                      (left, reset) ->
                          new Object[] {
                            "x-ratelimit-limit",
                            600,
                            "x-ratelimit-remaining",
                            Math.max(0, left),
                            "x-ratelimit-reset",
                            reset
                          })),
          new OddLimit(
              "Azure as a bucket of 120, its reset in seconds",
              AZURE,
              2,
              () ->
                  bucket(
                      2,
                      120,
                      429,
                      left ->
                          new Object[] {
                            "x-ratelimit-limit-requests",
                            120,
                            "x-ratelimit-remaining-requests",
                            left,
                            "x-ratelimit-reset-requests",
                            (120 - left) / 2,
                            "x-ratelimit-renewalperiod-requests",
                            60
                          })),
          new OddLimit("20 at once, bare 503s", OPENAI, 20 / meanSeconds(), () -> atOnce(20)));

  private static double meanSeconds() {
    var random = new SplittableRandom(0);
    return Stream.generate(() -> Mix.CHAT.next(random))
            .limit(50_000)
            .mapToLong(SimulatedLink::length)
            .average()
            .orElseThrow()
        / SECOND;
  }

  private static Front atOnce(int most) {
    return new Front() {
      int running;

      @Override
      public Link.Reply answer(Job job, long now) {
        boolean fits = running < most;
        running += fits ? 1 : 0;
        return Front.reply(fits ? 200 : 503);
      }

      @Override
      public void ended() {
        running--;
      }
    };
  }

  private static Front bucket(
      double perSecond, int burst, int status, LongFunction<Object[]> headers) {
    return new Front() {
      double level = burst;
      long levelAt;

      @Override
      public Link.Reply answer(Job job, long now) {
        level = Math.min(burst, level + perSecond * (now - levelAt) / SECOND);
        levelAt = now;
        boolean fits = level >= 1;
        level -= fits ? 1 : 0;
        return Front.reply(fits ? 200 : status, headers.apply((long) level));
      }
    };
  }

  /** {@code headers} gets what is left, which is -1 for a 429, and the seconds to the end. */
  private static Front window(int size, int seconds, BiFunction<Long, Long, Object[]> headers) {
    return new Front() {
      long window = -1;
      long left;

      @Override
      public Link.Reply answer(Job job, long now) {
        long span = seconds * SECOND;
        long shifted = now + span / 3;
        left = Math.max(-1, (shifted / span == window ? left : size) - 1);
        window = shifted / span;
        return Front.reply(
            left < 0 ? 429 : 200, headers.apply(left, Math.ceilDiv(span - shifted % span, SECOND)));
      }
    };
  }

  /** Offers three times the limit to a bulkhead that is told nothing, and counts from minute 2. */
  Outcome run(int minutes, long seed) {
    var random = new SplittableRandom(seed);
    var time = new SimulatedTime();
    var link =
        new SimulatedLink(
                time,
                QuotaJudge.builder(format.rule()).time(time).build(),
                format.scarce(),
                random.split())
            .behind(front.get());
    link.load(
        new BulkheadClient(link, format, BulkheadClient.waiting(format).timeSource(time)),
        Mix.CHAT,
        SECOND / (3 * perSecond),
        random.split());
    time.advance(Duration.ofSeconds(100));
    long sent = link.sent;
    long refused = link.refused;
    time.advance(Duration.ofMinutes(minutes));
    sent = link.sent - sent;
    refused = link.refused - refused;
    return new Outcome((double) refused / sent, (sent - refused) / (perSecond * 60 * minutes));
  }
}
