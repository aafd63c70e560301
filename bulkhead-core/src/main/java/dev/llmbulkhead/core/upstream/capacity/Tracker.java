package dev.llmbulkhead.core.upstream.capacity;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * Keeps a limit where a server that has shown a queue is full and the queue is short, and notices
 * when cuts no longer shorten the delay. Times are in seconds.
 */
final class Tracker {
  // The mean delay to aim for leaves room for its scatter below the 3 s that a person will wait.
  private static final double HIGHEST_AIM = 2.3;
  private static final double LOWEST_AIM = 0.7;

  /** While calls wait in the bulkhead, the server needs no queue to get through a lull. */
  private static final double AIM_WITH_BACKLOG = 1;

  // The share of the way to the right limit that one round goes, since rounds are noisy.
  private static final double GAIN = 0.2;
  private static final double MOST_GAIN = 0.7;

  /** A limit that has held calls back for this long, at a short delay, is no coincidence. */
  private static final double PROOF = 60;

  private static final double SMOOTHING = 0.1;

  private double limit;
  private long movedAt;
  private double proof;

  /** The delay that no cut has cured. */
  private double floor;

  private double scatter;
  private double aim = HIGHEST_AIM;
  private double throughput;
  private double explained;
  private int roomyRounds;

  // The round with which cuts are compared, until the delay is short again.
  private double slowInFlight;
  private double slowDelay;

  /** The rounds since that deep cuts have not cured. */
  private double uncuredRounds;

  /** Starts from the limit under which {@code round} was timed. */
  Tracker(double limit, double floor, Round round, long now) {
    this.limit = limit;
    this.floor = Math.min(floor, round.delay());
    this.movedAt = now;
    this.scatter = Math.min(round.scatter(), 1);
    this.throughput = round.throughput();
    this.explained = round.explained();
  }

  int limit() {
    return (int) Math.round(limit);
  }

  double floor() {
    return floor;
  }

  boolean isProven() {
    return proof > PROOF;
  }

  /** Returns how many streams may lack their first output before the next would wait too long. */
  double mostUnanswered() {
    // It lies above the aim, so that a delay which it cannot cure shows as cuts that fail.
    return Math.max(1, throughput * (explained + floor + aim + 0.3));
  }

  /**
   * Moves the limit, and returns false if the delay does not follow it.
   *
   * @param backlog whether calls are waiting in the bulkhead
   */
  boolean follow(Round round, boolean backlog, long now) {
    scatter += SMOOTHING * (Math.min(round.scatter(), 2) - scatter);
    throughput += SMOOTHING * (round.throughput() - throughput);
    explained += SMOOTHING * (round.explained() - explained);
    // One prompt call shows that the floor was a queue after all.
    double seenFloor = round.leastDelay() < floor / 2 ? 0 : round.delay() + scatter;
    floor += SMOOTHING * Math.min(0, seenFloor - floor);
    aim =
        Math.clamp(HIGHEST_AIM - 3 * scatter, LOWEST_AIM, backlog ? AIM_WITH_BACKLOG : HIGHEST_AIM);
    double load = (round.delay() - floor) / aim;
    boolean reached = round.mostInFlight() >= limit();
    if (reached && load < 2) {
      proof += Math.min(5, (double) (now - movedAt) / Nanos.SECOND);
    }
    movedAt = now;
    roomyRounds = reached && load < (isProven() ? 0.3 : 0.5) ? roomyRounds + 1 : 0;
    if (load < 0.7) {
      slowInFlight = 0;
      slowDelay = 0;
      uncuredRounds = 0;
    }
    if (load > 1) {
      judgeCuts(round);
      if (uncuredRounds < 1) {
        cut(round, load);
      }
      return uncuredRounds < (isProven() ? 2 : 1);
    }
    if (reached) {
      raise(round);
    }
    return true;
  }

  private void raise(Round round) {
    limit += GAIN * Math.max(0, round.inFlightFor(floor + aim) - limit);
    if (roomyRounds > 0) {
      // With no queue there is no telling how much room is left, so the steps grow. A new limit may
      // have been cut too deep or in error, and is the quicker to rise.
      double step = limit * Math.min(0.1, (isProven() ? 0.01 : 0.03) * roomyRounds);
      double tried = 1.3 * round.inFlight() + 2;
      limit = Math.max(limit, Math.min(limit + Math.max(0.2, step), tried));
    }
  }

  private void cut(Round round, double load) {
    // Calls that were sent well below the limit, as at the end of a burst, show little of it.
    if (round.inFlight() >= 0.75 * limit || (load > 2 && round.mostInFlight() >= limit / 2)) {
      double beyondNoise = (round.delay() - floor) / (aim + scatter);
      double gain = Math.clamp(GAIN * beyondNoise, GAIN, MOST_GAIN);
      // It goes no deeper than is needed to judge the cuts, until they have been judged.
      double least = Math.clamp(Math.floor(0.9 * deepEnough()), 1, limit);
      limit = Math.max(least, limit + gain * Math.min(0, round.inFlightFor(floor + aim) - limit));
    }
  }

  /** Returns the calls in flight at which a cut must have shown in the delay. */
  private double deepEnough() {
    return Math.max(1, (isProven() ? 0.35 : 0.6) * slowInFlight);
  }

  private void judgeCuts(Round round) {
    if (Math.max(round.inFlight(), limit()) <= deepEnough()) {
      if (round.isCureOf(slowDelay, slowInFlight)) {
        slowDelay = round.delay();
        slowInFlight = round.inFlight();
        uncuredRounds = 0;
      } else {
        // Behind a balancer, one replica may still be working off its queue while others are
        // prompt.
        uncuredRounds += round.leastDelay() < floor + aim ? 0.1 : 1;
      }
    } else if (round.delay() > slowDelay && round.inFlight() > 0.8 * slowInFlight) {
      slowDelay = round.delay();
      slowInFlight = Math.max(slowInFlight, round.inFlight());
    }
  }
}
