package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.quota.Front.reply;

import dev.llmbulkhead.benchmarks.harness.Table;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A provider that behaves badly, while no real limit binds.
 *
 * @param least the share of a bare client's calls that a bulkhead must serve
 * @param front makes what answers in the provider's place
 * @param spoil makes the extra calls that the trouble needs
 * @param keyLife how long one credential lasts; zero for a new one with each call
 */
record Trouble(
    String name,
    double least,
    Function<RandomGenerator, Front> front,
    Spoiler spoil,
    Duration keyLife) {
  private static final long SECOND = 1_000_000_000L;
  private static final long OVERSIZED = 150_000;
  private static final Duration FOR_EVER = Duration.ofDays(1);

  /** Turns an ordinary call into the extra one that is made every 31 s, or returns null. */
  interface Spoiler {
    @Nullable Job spoil(Job job);
  }

  static List<Trouble> all() {
    return Stream.of(randomErrors(), outages(), nonsense(), newCredentials())
        .flatMap(List::stream)
        .toList();
  }

  static List<Trouble> randomErrors() {
    List<Trouble> all = new ArrayList<>();
    for (double share : new double[] {0.002, 0.01, 0.05, 0.2}) {
      String some = Table.percent(share, share < 0.01 ? 1 : 0);
      all.add(atRandom(some + " 429s", 0.97, share, reply(429)));
      all.add(
          atRandom(
              some + " 429s with plenty left in their headers",
              0.97,
              share,
              reply(
                  429,
                  "x-ratelimit-limit-requests",
                  100_000,
                  "x-ratelimit-remaining-requests",
                  99_000)));
      all.add(
          atRandom(some + " 429s that say to wait 1 s", 0.9, share, reply(429, "retry-after", 1)));
      all.add(
          atRandom(
              some + " 429s that say to wait 20 s", 0.9, share, reply(429, "retry-after", 20)));
      all.add(atRandom(some + " 503s", 0.97, share, reply(503)));
      all.add(
          atRandom(some + " 503s that say to wait 5 s", 0.97, share, reply(503, "retry-after", 5)));
    }
    return all;
  }

  static List<Trouble> outages() {
    return List.of(
        outage("503s for 5 s of each minute", 5, 60, reply(503)),
        outage("429s for 5 s of each minute", 5, 60, reply(429)),
        outage("503s for 40 s", 40, 600, reply(503)),
        outage("429s for 40 s", 40, 600, reply(429)),
        outage(
            "429s for 3 s that say to wait 17 hours", 3, 600, reply(429, "retry-after", 61_200)));
  }

  static List<Trouble> nonsense() {
    return List.of(
        new Trouble(
            "One oversized request every 31 s is told to wait a day",
            0.97,
            _ -> (job, _) -> job.input() == OVERSIZED ? reply(429, "retry-after", 86_400) : null,
            job -> new Job(4 * OVERSIZED, OVERSIZED, OVERSIZED, job.cap(), 1, false),
            FOR_EVER),
        new Trouble(
            "One reply every 31 s counts 4,294,967,295 tokens",
            0.97,
            _ -> Front.NONE,
            job -> new Job(job.characters(), (1L << 32) - 1, job.estimate(), job.cap(), 1, false),
            FOR_EVER),
        atRandom(
            "1% of successes say that nothing is left for 24 hours",
            0.97,
            0.01,
            reply(
                200,
                "x-ratelimit-limit-requests",
                10_000,
                "x-ratelimit-remaining-requests",
                0,
                "x-ratelimit-reset-requests",
                "24h")),
        atRandom(
            "Every success says that none of 1 request is left",
            0.97,
            1,
            reply(200, "x-ratelimit-limit-requests", 1, "x-ratelimit-remaining-requests", 0)),
        atRandom(
            "5% of successes say that the limit is 3,000 tokens",
            0.97,
            0.05,
            reply(200, "x-ratelimit-limit-tokens", 3000, "x-ratelimit-remaining-tokens", 10)));
  }

  static List<Trouble> newCredentials() {
    Trouble some = atRandom("", 0.97, 0.05, reply(429));
    return List.of(
        new Trouble(
            "5% 429s, and a new token every 20 s",
            0.97, some.front(), some.spoil(), Duration.ofSeconds(20)),
        new Trouble(
            "5% 429s, and a new token for each call",
            0.97, some.front(), some.spoil(), Duration.ZERO));
  }

  private static Trouble atRandom(String name, double least, double share, Link.Reply reply) {
    return new Trouble(
        name,
        least,
        random -> (_, _) -> random.nextDouble() < share ? reply : null,
        _ -> null,
        FOR_EVER);
  }

  /** The first begins after half a minute. */
  private static Trouble outage(String name, int seconds, int every, Link.Reply reply) {
    Front front = (_, now) -> Math.floorMod(now / SECOND - 30, every) < seconds ? reply : null;
    return new Trouble(name, 0.97, _ -> front, _ -> null, FOR_EVER);
  }
}
