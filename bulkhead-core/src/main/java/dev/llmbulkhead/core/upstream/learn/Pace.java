package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Bucket;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Finds a limit that shows only as errors, and sends just below it.
 *
 * <p>When errors surge, we start a little below the measured {@link Throughput} and speed up:
 * slowly over one cycle, which is longer the better the measurement was, and ever faster after
 * that, until the next surge measures it anew.
 *
 * <p>Errors that come while we are below the measured rate are not ours to cure. They raise what
 * the {@link Errors} take for usual, so that no more alarms come and the pace outgrows the load.
 */
final class Pace {
  /** A cycle ends in a few errors, so it should hold this many calls. */
  private static final int CALLS_PER_CYCLE = 1_200;

  private static final double SHORTEST_CYCLE_SECONDS = 5;
  private static final double LONGEST_CYCLE_SECONDS = 220;
  private static final double LONGEST_TAKE_OFF_SECONDS = 60;
  private static final int MOST_DOUBLINGS = 12;

  /** The part of a cycle that is surely below the measured rate. */
  private static final double SAFE_PART = 0.3;

  /** The part of a cycle after which some of what it saved should still be there. */
  private static final double SAVING_PART = 0.5;

  /** A pace that has held nobody back for this long is dropped. */
  private static final long IDLE = 2 * Nanos.MINUTE;

  // A slow pace that few calls measured may be chance, and sparse calls take long to raise it.
  private static final double SLOW_PER_SECOND = 5;
  private static final int CALLS_TO_TRUST = 30;

  /** Such a pace is dropped at the first lull, once no call has failed for this long. */
  private static final long UNTRUSTED = 50 * Nanos.SECOND;

  private static final long SHORT_BLOCK = 5 * Nanos.SECOND;
  private static final long OUTAGES_REMEMBERED = 10 * Nanos.MINUTE;
  private static final long SHEDS_AFTER = 10 * Nanos.SECOND;

  private final Throughput throughput = new Throughput();
  private final Errors errors = new Errors();
  private final Trial trial = new Trial();
  private final Bucket bucket = new Bucket(1, 1, (double) Nanos.SECOND);
  private double failingShare;

  // The limit that errors have named, and its rate a second if they gave that too.
  private Meter named = Meter.REQUESTS;
  private double stated = Double.POSITIVE_INFINITY;

  /** When a higher limit than the one before was first named. */
  private long statedAt = Nanos.LONG_AGO;

  /** That limit's rate a second as any reply gave it, else 0. */
  private double namedLimit;

  private boolean lastWasNamed;

  private boolean active;
  private Meter meter = Meter.REQUESTS;
  private double start;
  private double cycleSeconds;
  private double cycles;
  private boolean measured;
  private boolean trusted;

  // The last surge: the newest call sent before it, the rate then, and whether it came too soon.
  private long lastCallBeforeCut;
  private double reached;
  private boolean cameEarly;

  /** Whether it came in the saving part, from a provider that does not count in windows. */
  private boolean lacksCushion;

  /** The rate before slowing down was first in vain. */
  private double undoTo;

  /** The rate at the first error of the last surge. */
  private double onset;

  private long holdsUntil = Nanos.LONG_AGO;
  private long overrunUntil = Nanos.LONG_AGO;
  private long mostlyFineAt;
  private long lastFailure;

  /** Whether most calls were failing, so that it holds even those that have no queue to wait in. */
  private boolean sheds;

  /** How long the provider last turned everything away, if that set the pace. */
  private long lastBlock;

  private long blocksAreOutagesUntil = Nanos.LONG_AGO;

  /** Notes which limit a 429 named. Tokens are paced only on the provider's word. */
  void named(Meter hit, @Nullable Rate limit, boolean withoutRemainder, long now) {
    named = hit;
    double before = stated;
    namedLimit =
        limit == null ? 0 : (double) limit.amount() * Nanos.SECOND / Nanos.of(limit.period());
    stated = withoutRemainder ? namedLimit : Double.POSITIVE_INFINITY;
    statedAt = stated > before ? now : statedAt;
  }

  /**
   * Returns whether the errors name a limit of which we use a good part. Others on the same key
   * then explain them, however irregular they are, so they are neither noise nor an outage.
   */
  private boolean isContested() {
    return lastWasNamed && namedLimit > 0 && reached > namedLimit / 4;
  }

  /** Drops the pace, since something else explains the errors up to this call. */
  void lift(long lastCall) {
    active = false;
    lastCallBeforeCut = lastCall;
    errors.reset();
  }

  boolean isActive(long now) {
    long idle = trusted || now - lastFailure < UNTRUSTED ? IDLE : Nanos.SECOND;
    active &= now - holdsUntil < idle && doublings() < MOST_DOUBLINGS;
    return active;
  }

  /** A call starts once the one before is paid for, so that large calls need no large burst. */
  long delay(Leeway leeway, long now) {
    long wait = isActive(now) ? bucket.waitFor(0, now) : 0;
    holdsUntil = wait > 0 ? now + wait : holdsUntil;
    boolean holds =
        leeway == Leeway.WAITS || (trial.isUpheld(now) && (leeway != Leeway.NONE || sheds));
    return holds ? wait : 0;
  }

  void book(Send send) {
    long now = send.time;
    if (!isActive(now)) {
      return;
    }
    double cost = (double) send.price.on(meter);
    double seconds = cost / perSecond();
    // Only a rate that calls are really being sent at, or above, is tested by them.
    boolean tests = now - holdsUntil < Nanos.SECOND / 4 && !send.duringPause;
    if (bucket.waitFor(0, now) > 0) {
      overrunUntil = now + Nanos.SECOND;
    } else {
      bucket.set((send.duringPause ? 0 : bucket.available(now)) - cost, now);
      throughput.busyFor(tests ? seconds : 0);
    }
    if (tests) {
      // Errors that go on below the limit show that slowing down is not what cures them.
      double length = Math.max(errors.surgeCost() * cycleSeconds, SHORTEST_CYCLE_SECONDS);
      cycles +=
          Math.min(
              0.1, seconds / (cycles > 1 ? Math.min(length, LONGEST_TAKE_OFF_SECONDS) : length));
      resize(now);
    }
    send.pastPace = now < overrunUntil;
    send.paced = !send.pastPace;
  }

  /** Books a later change to the price of a call that was accepted. */
  void correct(QuotaCost change, long now) {
    throughput.corrected(change);
    throughput.busyFor(
        isActive(now) && now - holdsUntil < Nanos.SECOND ? change.on(meter) / perSecond() : 0);
    bucket.book((double) change.on(meter), now, now);
  }

  /** Takes in the fates of calls in the order of their sending. */
  void count(Send send, long lastCall, long now) {
    boolean failed = send.failed();
    if (failed) {
      lastFailure = now;
      lastWasNamed = send.named != null;
    } else {
      throughput.accepted(send.price, now);
    }
    failingShare += ((failed ? 1 : 0) - failingShare) / 16;
    mostlyFineAt = failingShare < 0.35 || !active ? now : mostlyFineAt;
    if (send.pastPace && !send.duringPause) {
      trial.count(failed, errors.shareAtPace(), now);
      sheds = now - mostlyFineAt > SHEDS_AFTER || (sheds && trial.isUpheld(now));
    }
    boolean sinceCut = send.number > lastCallBeforeCut && !send.pastPace;
    if (sinceCut && !send.duringPause) {
      errors.count(failed);
    }
    // Until calls get through again, it is the same shortage still.
    if (!sinceCut || (isActive(now) && throughput.isStillShort(measured))) {
      return;
    }
    boolean safe = measured && cycles < SAFE_PART && !send.duringPause;
    onset = failed && errors.areCalm() ? perSecond() : onset;
    // Above the measured rate, one 429 that names its limit is proof enough. A busy provider blames
    // tokens at random too, and a cut at each such error would bring the pace ever lower.
    boolean credible =
        errors.areRare() && (isContested() || meter == Meter.REQUESTS || errors.noneAreUsual());
    boolean expected = failed && lastWasNamed && active && measured && !safe && credible;
    if (errors.isSurgingAfter(failed, active && safe && !isContested()) || expected) {
      errors.reset();
      lastCallBeforeCut = lastCall;
      cut(now);
    }
  }

  private void cut(long now) {
    boolean continues = active && meter == named;
    boolean endsMeasuredCycle = continues && measured;
    meter = named;

    double before = reached;
    double recent = throughput.recent(meter);
    reached = continues ? Math.min(perSecond(), 3 * recent) : recent;
    cameEarly = continues && cycles < SAFE_PART;
    lacksCushion = endsMeasuredCycle && cycles < SAVING_PART && lastBlock == 0;
    if (!active) {
      throughput.begin(now);
    }
    active = true;
    holdsUntil = now;
    boolean clean = errors.areRare();
    undoTo = errors.isInDoubt() ? undoTo : before;
    // A surge that names its limit after the pace took off says nothing against slowing down.
    boolean tookOff = lastWasNamed && cycles >= 1;
    boolean slowed = endsMeasuredCycle && reached < 0.95 * before && !tookOff;
    if (errors.isSlowingFutile(slowed && !isContested(), lastWasNamed)) {
      undo(undoTo, now);
      return;
    }
    errors.surged(endsMeasuredCycle && cycles > 1);
    boolean foreseen = endsMeasuredCycle && !cameEarly && cycles < 1.5;
    restart(throughput.surged(meter, now), now);
    if (foreseen && clean) {
      upholdForCycle(now);
    }
  }

  /**
   * Measures again after the provider turned everything away for a while, as it does at the end of
   * a fixed window. If it does that for as long however slowly we send, it is an outage. The pace
   * then only lets the calls that have piled up resume gently.
   */
  void resumed(boolean throttled, long blocked, long now) {
    if (!isActive(now)) {
      return;
    }
    boolean remeasured = throughput.blockedUntil(now);
    mostlyFineAt = now;
    if (cameEarly && lastBlock > 0 && blocked > Math.max(SHORT_BLOCK, 0.7 * lastBlock)) {
      blocksAreOutagesUntil = now + OUTAGES_REMEMBERED;
    }
    lastBlock = remeasured ? blocked : 0;
    if (throttled
        && (stated < reached || (remeasured && (now >= blocksAreOutagesUntil || isContested())))) {
      // Probes that failed during the block have cut the rate for no reason.
      reached =
          remeasured ? Math.max(reached, throughput.measured(meter).perSecond(meter)) : reached;
      restart(remeasured, now);
      upholdForCycle(now);
    } else {
      undo(reached, now);
    }
  }

  /** Goes back to a rate, from which the pace soon outgrows the load. */
  private void undo(double rate, long now) {
    trial.dismiss();
    sheds = false;
    throughput.begin(now);
    begin(rate, 0, false, now);
  }

  /** The cycle itself tests the pace, so the calls that cannot wait need not. */
  private void upholdForCycle(long now) {
    trial.uphold(now + (long) (cycleSeconds * Nanos.SECOND));
  }

  private void restart(boolean remeasured, long now) {
    Throughput.Stretch known = throughput.measured(meter);
    double mean = remeasured ? known.perSecond(meter) : 0;
    double fullCycle =
        Math.clamp(
            CALLS_PER_CYCLE / (mean > 0 ? known.perSecond(Meter.REQUESTS) : 1),
            30,
            LONGEST_CYCLE_SECONDS);
    // A rate far above the mean was either saved up or is new. The next cycle will tell which.
    boolean doubtful =
        reached > 1.6 * mean && cycles > 1 && measured && !throughput.isSteady(meter);
    boolean newlyStated = now - statedAt < IDLE;
    // A lull lowers the mean, though the rate that the cycle began with was safe.
    mean =
        mean > 0 && measured && !cameEarly && throughput.hadLull() ? Math.max(mean, start) : mean;
    if (stated < reached && (mean == 0 || mean > 0.8 * stated || newlyStated)) {
      begin((1 - margin()) * stated, fullCycle, true, now);
    } else if (mean <= 0) {
      begin(Math.clamp(1 - 2 * errors.lastShare(), 0.6, 0.88) * reached, 0, false, now);
    } else if (meter == Meter.REQUESTS
        && cycles > 1
        && Math.min(onset, reached) > 1.25 * mean
        && errors.surgeCost() > 0.1) {
      // Where unused requests are lost, the mean of a long climb is far below the limit at its end.
      begin(0.85 * Math.min(onset, reached), Math.min(fullCycle, 3 * known.seconds()), false, now);
    } else {
      begin(
          Math.min(0.92 * reached, (1 - margin()) * mean),
          Math.min(fullCycle, known.seconds() * (doubtful ? 0.1 : 5)),
          true,
          now);
    }
  }

  private void begin(double rate, double cycleSeconds, boolean measured, long now) {
    this.start = rate;
    this.cycleSeconds = Math.max(cycleSeconds, SHORTEST_CYCLE_SECONDS);
    this.measured = measured;
    boolean thin = !measured || throughput.measured(meter).accepted().requests() < CALLS_TO_TRUST;
    trusted = meter != Meter.REQUESTS || rate >= SLOW_PER_SECOND || !thin;
    cycles = 0;
    resize(now);
    bucket.set(0, now);
  }

  /** Limits on tokens let a minute's worth be saved up, so their pace may save some too. */
  private void resize(long now) {
    double savedSeconds = meter == Meter.REQUESTS ? 0.0002 : cycleSeconds / 20;
    bucket.resize(perSecond() * savedSeconds, perSecond() * 60, (double) Nanos.MINUTE, now);
  }

  private double perSecond() {
    return start * (1 + 3 * margin() * Math.min(1, cycles)) * Math.pow(2, doublings());
  }

  private double doublings() {
    return 4 * Math.max(0, cycles - 1);
  }

  /**
   * Returns how far below the measured rate a cycle starts. Tokens that go unused are mostly saved
   * up for later, as a cushion for calls of mixed sizes; requests are often lost. A cushion that
   * proved too thin is doubled.
   */
  private double margin() {
    return meter == Meter.REQUESTS ? 0.05 : lacksCushion ? 0.2 : 0.1;
  }

  /** Returns the pace as a rate a minute. */
  Rate rate() {
    long amount = Math.clamp(Math.round(perSecond() * 60), 1, Checks.MAX_TOKENS);
    return new Rate(
        meter, amount, Duration.ofMinutes(1), Math.clamp((long) bucket.capacity(), 1, amount));
  }

  double available(long now) {
    return bucket.available(now);
  }
}
