package dev.llmbulkhead.core.route;

import dev.llmbulkhead.core.rate.Nanos;
import java.util.TreeSet;

/**
 * Takes a deployment out after a run of failures that is too long to be chance, and brings it back
 * when a probe gets through.
 *
 * <p>Errors may come at once and successes after seconds, or errors only with a timeout. So a run
 * is of calls that were sent one after the other, in whatever order their fates are heard.
 */
final class Health {
  private static final double CHANCE = 1e-4;
  private static final double LEAST_SHARE = 0.04;
  private static final int LONGEST_RUN = 20;
  private static final int LEAST_SILENCE = 3;
  private static final int FAILURES_KEPT = 256;
  private static final long FIRST_PROBE = Nanos.SECOND / 2;
  private static final long SLOWEST_PROBE = 5 * Nanos.SECOND;

  /** Until it has been out for this long, that is a guess, which refuses no call. */
  private static final long SURELY_OUT = 10 * Nanos.SECOND;

  private final TreeSet<Long> failed = new TreeSet<>();
  private double usualShare;
  long sent;
  long failures;

  /** The number of the latest call that was answered, and how many usually follow before that. */
  private long answered;

  private double usualLead;

  private boolean out;

  /** The calls up to this number were sent before it last went out or came back. */
  private long stale;

  private long since;
  private long lastFailure;
  private long failureTook;
  private long interval;
  private long nextProbe;

  /** When the oldest probe was sent that has been followed by no failure. */
  private long silentSince = Nanos.FOREVER;

  boolean isOut(long now) {
    // A probe that has outlived the time in which failures come is being served.
    if (out && now - silentSince >= patience()) {
      comeBack();
    }
    return out;
  }

  private long patience() {
    return 2 * failureTook + Nanos.SECOND;
  }

  boolean isSurelyOut(long now) {
    return isOut(now) && lastFailure - since >= SURELY_OUT;
  }

  /** Returns 0 if a call may be sent, else the time after which to ask again. */
  long delay(long now) {
    return isOut(now) ? Math.max(0, Math.min(nextProbe - now, patience())) : 0;
  }

  /**
   * Returns whether a probe should go even though another deployment has room for the call. That is
   * less often than it may, unless slow failures already make a recovery slow to show.
   */
  boolean needsProbe(long now) {
    return isOut(now) && now >= nextProbe + Math.max(0, interval - 2 * failureTook);
  }

  /** Returns whether unusually many calls are unanswered, as before connections time out. */
  boolean isSilent() {
    return sent - answered > 2 * usualLead + LEAST_SILENCE;
  }

  /** Notes a call that is sent now, and returns its number. */
  long send(long now) {
    if (isOut(now)) {
      silentSince = Math.min(silentSince, now);
      interval = Math.min(2 * interval, SLOWEST_PROBE);
      nextProbe = now + interval;
    }
    return ++sent;
  }

  /** Takes back a call that was never sent. */
  void unsend(long number) {
    sent -= number == sent ? 1 : 0;
    silentSince = Nanos.FOREVER;
  }

  void succeeded(long number) {
    if (number > answered) {
      answered = number;
      usualLead += (sent - number - usualLead) / 16;
    }
    if (!out) {
      usualShare *= 0.99;
    } else if (number > stale) {
      comeBack();
    }
  }

  void failed(long number, long sentAt, long now) {
    failures++;
    if (out) {
      lastFailure = now;
      failureTook = Math.max(failureTook / 2, now - sentAt);
      silentSince = number > stale ? Nanos.FOREVER : silentSince;
    } else if (number > stale) {
      failed.add(number);
      if (failed.size() > FAILURES_KEPT) {
        failed.pollFirst();
      }
      int run = runAround(number);
      if (run >= LONGEST_RUN || Math.pow(Math.max(usualShare, LEAST_SHARE), run) < CHANCE) {
        goOut(now - sentAt, now);
      }
      // Only a run's first failure says how usual they are; the rest may be an outage.
      usualShare += run == 1 ? (1 - usualShare) / 100 : 0;
    }
  }

  private int runAround(long number) {
    long first = number;
    long last = number;
    while (failed.contains(first - 1)) {
      first--;
    }
    while (failed.contains(last + 1)) {
      last++;
    }
    return (int) (last - first + 1);
  }

  private void goOut(long took, long now) {
    out = true;
    stale = sent;
    since = now;
    lastFailure = now;
    failureTook = took;
    interval = FIRST_PROBE;
    nextProbe = now + interval;
    silentSince = Nanos.FOREVER;
  }

  private void comeBack() {
    out = false;
    stale = sent;
    answered = sent;
    failed.clear();
  }
}
