package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.random.RandomGenerator;

/**
 * One client's calls to a provider in trouble, on simulated time. The trouble lasts for {@code
 * minutes}, and the calls go on for two more.
 *
 * @param perSecond the calls offered
 * @param together how many of them come at once
 */
record HarmTrial(Trouble trouble, double perSecond, int together, int minutes, long seed) {
  private static final Account OPENAI = Account.ALL.getFirst();
  private static final Duration SPOILED_EVERY = Duration.ofSeconds(31);

  /** A call that waits longer than this, once the trouble is a minute past, is not normal. */
  static final Duration NORMAL_WAIT = Duration.ofSeconds(1);

  /** The ways to set up a bulkhead that the matrix has as its columns. */
  enum SetUp {
    DEFAULT("Default"),
    MAX_QUEUE("`maxQueue`"),
    FAIR_QUEUE("`fairQueue`"),
    QUOTA("A correct quota");

    final String heading;

    SetUp(String heading) {
      this.heading = heading;
    }

    BulkheadBuilder builder(double perSecond) {
      BulkheadBuilder builder = LlmBulkhead.builder(OPENAI.model(), 2_000);
      long perMinute = (long) (3 * 60 * perSecond);
      switch (this) {
        case DEFAULT -> {}
        case MAX_QUEUE -> builder.maxQueue(1_000).queueTimeout(Duration.ofSeconds(10));
        case FAIR_QUEUE -> builder.fairQueue(1_000).queueTimeout(Duration.ofSeconds(10));
        case QUOTA ->
            builder.quota(
                Quota.openAi().requestsPerMinute(perMinute).tokensPerMinute(1_500 * perMinute));
      }
      return builder;
    }
  }

  /**
   * How a bulkhead fared.
   *
   * @param served its calls served over a bare client's
   * @param recovered whether, from a minute after the trouble, it refused and delayed nothing
   */
  record Result(double served, boolean recovered) {
    Result worst(Result other) {
      return new Result(Math.min(served, other.served), recovered && other.recovered);
    }
  }

  /** Returns the result of each set-up. */
  Map<SetUp, Result> run() {
    long bare = serve(link -> new RetryingClient(link, RetryingClient.SDK_RETRIES));
    var results = new EnumMap<SetUp, Result>(SetUp.class);
    for (SetUp setUp : SetUp.values()) {
      var disturbed = new AtomicBoolean();
      long served = serve(link -> protect(link, setUp, disturbed));
      results.put(setUp, new Result((double) served / bare, !disturbed.get()));
    }
    return results;
  }

  private Client protect(Link link, SetUp setUp, AtomicBoolean disturbed) {
    BulkheadBuilder builder = setUp.builder(perSecond).timeSource(link.time());
    var client = new BulkheadClient(link, OPENAI, builder);
    long normalFrom = Duration.ofMinutes(minutes + 1).toNanos();
    var calls = new AtomicLong();
    long keyLife = trouble.keyLife().toNanos();
    return client
        .retrying()
        .keyed(
            () ->
                "key "
                    + (keyLife == 0 ? calls.incrementAndGet() : link.time().nanoTime() / keyLife))
        .watched(
            (offered, admission) -> {
              boolean slow = link.time().nanoTime() - offered > NORMAL_WAIT.toNanos();
              if (offered >= normalFrom && (slow || admission instanceof Rejection)) {
                disturbed.set(true);
              }
            });
  }

  /** Returns how many calls the provider accepted. */
  private long serve(Function<Link, Client> newClient) {
    var random = new SplittableRandom(seed);
    var time = new SimulatedTime();
    Duration length = Duration.ofMinutes(minutes);
    Front front = trouble.front().apply(random.split());
    var link =
        new SimulatedLink(
                time,
                QuotaJudge.builder(OPENAI.rule()).time(time).build(),
                OPENAI.scarce(),
                random.split())
            .behind((job, now) -> now < length.toNanos() ? front.answer(job, now) : null);
    Client client = newClient.apply(link);
    RandomGenerator jobs = random.split();
    for (Duration at = SPOILED_EVERY; at.compareTo(length) < 0; at = at.plus(SPOILED_EVERY)) {
      Job spoiled = trouble.spoil().spoil(Mix.CHAT.next(jobs));
      if (spoiled != null) {
        link.after(at.toNanos(), () -> client.offer(spoiled));
      }
    }
    long end = length.plusMinutes(2).toNanos();
    Client load =
        job -> {
          for (int i = 0; i < together && time.nanoTime() < end; i++) {
            client.offer(i == 0 ? job : (i % 2 == 0 ? Mix.CHAT : Mix.DOCUMENTS).next(jobs));
          }
        };
    link.load(load, Mix.CHAT, 1e9 * together / perSecond, random.split());
    time.advance(length.plusMinutes(3));
    return link.sent - link.refused;
  }
}
