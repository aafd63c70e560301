package dev.llmbulkhead.core.upstream.capacity;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * Decides whether an upstream has a limit at all, since a hosted API is slow at times whatever we
 * send.
 *
 * <p>Every limit begins as a trial that halves the calls in flight. If the delay falls, a {@link
 * Tracker} takes over. If not, or if later cuts fail, the limit is lifted, and the next trial must
 * wait for a rest or for twice the delay.
 *
 * <p>A limit is firm, and may refuse calls, only if {@link Growth} has seen a queue or calls were
 * being refused at the ceiling anyway. Any other holds only calls that can wait.
 */
final class Search {
  /** It keeps a batch from flooding a small server before anything is known. */
  private static final int FIRST_GUESS = 32;

  private static final int NO_LIMIT = Integer.MAX_VALUE;

  /** The seconds of delay that nobody needs a limit against. */
  static final double SHORT_DELAY = 2;

  private static final double ALARMING_DELAY = 2.5;

  /**
   * A fixed number of callers makes a queue that stands and never grows. It is tried after this
   * long, or at once if calls are waiting in the bulkhead anyway.
   */
  private static final long STANDING = 20 * Nanos.SECOND;

  private static final long FIRST_REST = 8 * Nanos.MINUTE;
  private static final long LONGEST_REST = 64 * Nanos.MINUTE;

  private sealed interface Stage {}

  private record Open(int guess) implements Stage {}

  private record Trial(int limit) implements Stage {}

  private record Found(Tracker tracker) implements Stage {}

  private final Growth growth;
  private Stage stage = new Open(FIRST_GUESS);
  private boolean firm;

  // When the latest trial began, and what led to it.
  private long triedAt;
  private double alarmDelay;
  private double alarmInFlight;

  /** When the calls in flight were last within the limit, or else when it was first tried. */
  private long keptAt;

  private boolean slow;
  private long slowSince;

  /** The delay that the latest cuts did not cure. */
  private double uncured;

  /** The delay that led to the present rest. */
  private double restDelay;

  /** The delay for which calls were refused in vain, until the rest is over. */
  private double falseAlarm;

  private long restUntil = Nanos.LONG_AGO;
  private long rest;

  Search(Growth growth) {
    this.growth = growth;
  }

  int limit() {
    return switch (stage) {
      case Open open -> open.guess;
      case Trial trial -> trial.limit;
      case Found found -> found.tracker.limit();
    };
  }

  boolean isFirm() {
    return firm;
  }

  /** Returns whether the limit is more than a guess. */
  boolean hasEvidence() {
    return firm || stage instanceof Found;
  }

  double mostUnanswered() {
    return stage instanceof Found found ? found.tracker.mostUnanswered() : NO_LIMIT;
  }

  /** Returns whether a call can say anything of the limit in force. */
  boolean heeds(Timing call) {
    return !firm || call.sentAt() >= triedAt;
  }

  void move(Round round, boolean atCeiling, boolean backlog, long now) {
    slowSince = slow ? slowSince : now;
    slow = round.leastDelay() > SHORT_DELAY;
    falseAlarm = now < restUntil ? falseAlarm : 0;
    boolean standing = slow && now - slowSince > (backlog ? 0 : STANDING);
    if (!firm
        && round.delay() > Math.max(ALARMING_DELAY, 2 * falseAlarm)
        && ((standing && atCeiling && !backlog && !hasEvidence()) || growth.showsQueue())) {
      firm = true;
      begin(round, Math.min(round.inFlight() / 2, round.inFlightFor(SHORT_DELAY)), now);
      return;
    }
    keptAt = isPassed(round) ? keptAt : now;
    switch (stage) {
      case Open open -> watch(open, round, standing, now);
      case Trial trial -> judge(trial, round, now);
      case Found found -> follow(found.tracker, round, backlog, now);
    }
  }

  private void watch(Open open, Round round, boolean standing, long now) {
    if (standing && (now >= restUntil || round.leastDelay() > 2 * restDelay + SHORT_DELAY)) {
      begin(round, round.inFlight() / 2, now);
    } else if (round.mostInFlight() >= open.guess) {
      stage = new Open(Math.max(open.guess, (int) (2 * round.inFlight())));
    }
  }

  private void begin(Round round, double limit, long now) {
    stage = new Trial((int) Math.max(1, Math.round(limit)));
    triedAt = now;
    keptAt = now;
    alarmDelay = round.delay();
    alarmInFlight = round.inFlight();
  }

  private boolean isPassed(Round round) {
    return round.inFlight() - 1 > limit();
  }

  /**
   * Calls that a limit cannot hold, as when their timeouts end, may keep it from ever being judged.
   * It then delays the waiters, and spares the server nothing.
   */
  private boolean isIgnored(Round round, long now) {
    return now - keptAt > 3 * (alarmDelay + round.service()) * Nanos.SECOND;
  }

  private void judge(Trial trial, Round round, long now) {
    if (isPassed(round)) {
      if (isIgnored(round, now)) {
        lift(round, false, now);
      }
    } else if (round.delay() < SHORT_DELAY || round.isCureOf(alarmDelay, alarmInFlight)) {
      growth.forget();
      stage = new Found(new Tracker(trial.limit, uncured, round, now));
    } else {
      lift(round, firm, now);
    }
  }

  private void follow(Tracker tracker, Round round, boolean backlog, long now) {
    // An API may have recovered by itself during the trial. Then its slowness comes back whole.
    boolean relapsed =
        !tracker.isProven()
            && round.leastDelay() - tracker.floor() > Math.max(3 * SHORT_DELAY, alarmDelay);
    if (relapsed || (!firm && isIgnored(round, now)) || !tracker.follow(round, backlog, now)) {
      lift(round, firm && !tracker.isProven(), now);
    } else if (!firm && !backlog) {
      // The callers that made the queue stand have gone, or the API has recovered.
      open();
      if (!tracker.isProven()) {
        rest(alarmDelay, now);
      }
    }
  }

  private void lift(Round round, boolean refusedInVain, long now) {
    uncured = round.delay();
    falseAlarm = refusedInVain ? Math.max(uncured, alarmDelay) : falseAlarm;
    rest(uncured, now);
    open();
  }

  private void rest(double delay, long now) {
    restDelay = delay;
    rest = now - restUntil > LONGEST_REST ? FIRST_REST : Math.min(2 * rest, LONGEST_REST);
    restUntil = now + rest;
  }

  private void open() {
    stage = new Open(NO_LIMIT);
    firm = false;
    slow = false;
    growth.forget();
  }
}
