package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.quota.Account.MINUTE;

import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.random.RandomGenerator;

/**
 * One client offers three times an account's quota, on simulated time.
 *
 * @param twist what else happens
 */
record Simulation(Account account, Mix mix, Twist twist, int minutes, long seed) {
  enum Twist {
    NONE,
    /** A second client, which never retries, sends half the quota too. */
    SHARED,
    /** One call in a hundred gets a bare 429, whatever the load. Those are not counted. */
    NOISY,
    /** The limit doubles, unannounced, at the start of the counted time. */
    RAISED,
    /** The limit halves in the same way. */
    LOWERED
  }

  /**
   * Runs it. Use is counted over whole windows after the first minute, so that neither a full
   * bucket at the start nor a part of a window flatters it.
   *
   * @param learning whether the 429s of the first minute are left out too
   */
  Outcome run(Function<Link, Client> newClient, boolean learning) {
    var random = new SplittableRandom(seed);
    var time = new SimulatedTime();
    Duration phase = Duration.ofMillis(random.nextLong(MINUTE.toMillis()));
    var judge = account.judge().time(time).windowOffset(phase).build();
    var ours = new SimulatedLink(time, judge, account.scarce(), random.split());
    var theirs = new SimulatedLink(time, judge, account.scarce(), random.split());
    var strays = new AtomicLong();
    if (twist == Twist.NOISY) {
      RandomGenerator noise = random.split();
      ours.behind(
          (_, _) ->
              noise.nextInt(100) == 0 && strays.incrementAndGet() > 0 ? Front.reply(429) : null);
    }
    double gap = MINUTE.toNanos() / account.callsPerMinute(mix);
    ours.load(newClient.apply(ours), mix, gap / 3, random.split());
    if (twist == Twist.SHARED) {
      theirs.load(new RetryingClient(theirs, 0), mix, gap * 2, random.split());
    }

    time.advance(MINUTE);
    long sent = learning ? ours.sent : 0;
    long refused = learning ? ours.refused - strays.get() : 0;
    time.advance(MINUTE.minus(phase));
    long amount =
        switch (twist) {
          case RAISED -> 2 * account.amount();
          case LOWERED -> account.amount() / 2;
          default -> account.amount();
        };
    judge.resize(account.scarce(), amount);
    long ourStart = ours.charged;
    long theirStart = theirs.charged;
    time.advance(MINUTE.multipliedBy(minutes));
    long available = amount * minutes - (theirs.charged - theirStart);
    return new Outcome(
        (double) (ours.refused - strays.get() - refused) / (ours.sent - sent),
        (double) (ours.charged - ourStart) / available);
  }
}
