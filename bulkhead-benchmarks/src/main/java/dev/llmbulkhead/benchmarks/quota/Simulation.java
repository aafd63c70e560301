package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.quota.Account.MINUTE;

import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.function.Function;

/**
 * One client offers three times an account's quota, on simulated time.
 *
 * @param shared whether a second client, which never retries, sends half the quota too
 */
record Simulation(Account account, Mix mix, boolean shared, int minutes, long seed) {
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
    double gap = MINUTE.toNanos() / account.callsPerMinute(mix);
    ours.load(newClient.apply(ours), mix, gap / 3, random.split());
    if (shared) {
      theirs.load(new RetryingClient(theirs, 0), mix, gap * 2, random.split());
    }

    time.advance(MINUTE);
    long sent = learning ? ours.sent : 0;
    long refused = learning ? ours.refused : 0;
    time.advance(MINUTE.minus(phase));
    long ourStart = ours.charged;
    long theirStart = theirs.charged;
    time.advance(MINUTE.multipliedBy(minutes));
    long available = account.amount() * minutes - (theirs.charged - theirStart);
    return new Outcome(
        (double) (ours.refused - refused) / (ours.sent - sent),
        (double) (ours.charged - ourStart) / available);
  }
}
