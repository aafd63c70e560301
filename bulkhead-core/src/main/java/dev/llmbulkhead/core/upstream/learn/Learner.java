package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that one upstream's replies have taught, and what that means for the next call.
 *
 * <p>Errors come back at once and successes take seconds, so the order of replies would make any
 * burst look like an outage. Fates are therefore judged in the order of sending, and a call that
 * has outlived the time in which errors arrive counts as accepted.
 */
public final class Learner {
  private static final long QUICKEST_VERDICT = Nanos.SECOND / 50;
  private static final long SLOWEST_VERDICT = 5 * Nanos.SECOND;

  /** A pause this long is a window's end or an outage, not the ragged edge of a rate. */
  private static final long BLOCKED = Nanos.SECOND;

  /** No check by the second holds calls up for this long. */
  private static final long OUTAGE = 11 * Nanos.SECOND;

  private final Spending spending = new Spending();
  private final Gauges gauges = new Gauges();
  private final Pause pause = new Pause();
  private final Pace pace = new Pace();
  private final Spread spread = new Spread();
  private final Crowding crowding = new Crowding();
  private final ArrayDeque<Send> unjudged = new ArrayDeque<>(2);

  private ChargingRule rule = ChargingRule.SETTLED;
  private List<Rate> configured = List.of();
  private long sent;
  private int inFlight;
  private int waiting;
  private long verdictTime = Nanos.SECOND;
  private boolean lastWasThrottled;

  /** Sets how the provider's own counters behave, and the rates that the user has configured. */
  public void assume(ChargingRule rule, List<Rate> configured) {
    this.rule = rule;
    this.configured = configured;
    followRequests();
  }

  private void followRequests() {
    Gauge reported = gauges.first(gauge -> gauge.isStated() && isRequestsPerMinute(gauge.rate()));
    Rate own = configured.stream().filter(Learner::isRequestsPerMinute).findFirst().orElse(null);
    spread.follow(own != null || reported == null ? own : reported.rate(), rule, own != null);
  }

  private static boolean isRequestsPerMinute(Rate rate) {
    long period = Nanos.of(rate.period());
    return rate.meter() == Meter.REQUESTS && period > Nanos.SECOND && period <= Nanos.MINUTE;
  }

  /** Returns how long the calls in flight hold another back if none of them ends. */
  public long crowdedFor(Leeway leeway, long now) {
    advance(now);
    return crowding.delay(inFlight, leeway, now);
  }

  /**
   * Returns 0 if the rates and pauses let a call be sent now, else the time after which to ask
   * again.
   */
  public long delay(
      QuotaCost price, QuotaCost spare, @Nullable String tenant, Leeway leeway, long now) {
    advance(now);
    // A probe's silence may end the pause sooner.
    long delay = Math.min(pause.delay(price, tenant, leeway, waiting, now), untilVerdict(now));
    delay = Math.max(delay, Math.max(pace.delay(leeway, now), spread.delay(leeway, now)));
    for (Gauge gauge : gauges.all) {
      delay = Math.max(delay, gauge.delay(price, spare, leeway, now));
    }
    return delay;
  }

  /** Returns how soon a call's silence is taken for a success, which may change any guess. */
  public long untilVerdict(long now) {
    return unjudged.isEmpty() ? Nanos.FOREVER : unjudged.getFirst().time + verdictTime - now;
  }

  /** Returns the provider's own figure for how long a call that is held now must wait, or 0. */
  public long statedWait(
      QuotaCost price, QuotaCost spare, @Nullable String tenant, Leeway leeway, long now) {
    long wait = pauseFor(price, tenant, now);
    for (Gauge gauge : gauges.all) {
      if (gauge.delay(price, spare, leeway, now) > 0) {
        wait = Math.max(wait, gauge.statedWait(price, spare, gauge.isCushioned(leeway, now), now));
      }
    }
    return wait;
  }

  /** Returns a wait that the provider has stated, and that no reply still to come can shorten. */
  public long leastWait(QuotaCost price, @Nullable String tenant, long now) {
    advance(now);
    long wait = pauseFor(price, tenant, now);
    for (Gauge gauge : inFlight == 0 ? gauges.all : List.<Gauge>of()) {
      wait = Math.max(wait, gauge.delay(price, QuotaCost.NONE, Leeway.NONE, now));
    }
    return wait;
  }

  private long pauseFor(QuotaCost price, @Nullable String tenant, long now) {
    return pause.delay(price, tenant, Leeway.NONE, waiting, now) > 0 ? pause.statedWait(now) : 0;
  }

  /** Returns the rate that holds a call back, or null if none does. */
  public @Nullable Rate bindingRate(QuotaCost price, QuotaCost spare, Leeway leeway, long now) {
    Gauge gauge = gauges.first(each -> each.delay(price, spare, leeway, now) > 0);
    if (gauge != null) {
      return gauge.rate();
    }
    if (pace.delay(leeway, now) > 0) {
      return pace.rate();
    }
    return spread.delay(leeway, now) > 0 ? spread.rate() : null;
  }

  /** Notes how many calls are waiting for this upstream. */
  public void waiting(int calls) {
    waiting = calls;
  }

  /** Books a call that is sent now. */
  public Send send(QuotaCost price, @Nullable String tenant, long now) {
    advance(now);
    var send = new Send(++sent, now, price, tenant, spending.charge(price, now), ++inFlight);
    pause.book(send);
    pace.book(send);
    spread.book(send);
    for (Gauge gauge : gauges.all) {
      gauge.book(send);
    }
    unjudged.addLast(send);
    return send;
  }

  /**
   * Takes in a reported limit.
   *
   * @return what the provider has left of it now, or null if the report was of no use
   */
  public QuotaStats.@Nullable Level read(Feedback.Limit report, Send send, long now) {
    Reading reading = Reading.of(report);
    Gauge gauge =
        reading == null ? null : gauges.read(reading, send, spending, rule, configured, now);
    if (gauge == null) {
      return null;
    }
    if (gauge.meter == Meter.REQUESTS && !gauge.rate().equals(spread.rate())) {
      followRequests();
    }
    return level(gauge.rate(), gauge.available(now));
  }

  /** Takes in a 429 that waiting cures. */
  public void throttled(Feedback.Throttled verdict, Send send, long now) {
    long wait = verdict.retryAfter() == null ? 0 : Math.max(0, Nanos.of(verdict.retryAfter()));
    for (Gauge gauge : gauges.all) {
      // Such a wait is for a call of that size, and the gauge knows the wait for any size.
      if (gauge.explains(send, now)
          && wait <= 1.5 * gauge.statedWait(send.price, QuotaCost.NONE, true, now) + Nanos.SECOND) {
        wait = 0;
      }
    }
    if (verdict.meter() != null) {
      send.named = verdict.meter();
      Gauge bare =
          gauges.first(gauge -> gauge.meter == verdict.meter() && gauge.statesOnlyLimit(send));
      Gauge hit = bare != null ? bare : gauges.first(gauge -> gauge.meter == verdict.meter());
      pace.named(verdict.meter(), hit == null ? null : hit.rate(), bare != null, now);
    }
    failed(send, Send.Fate.THROTTLED, wait, now);
  }

  /** Takes in a 503 or 529. Its wait is advice for that call, not a statement about others. */
  public void overloaded(Send send, long now) {
    failed(send, Send.Fate.OVERLOADED, 0, now);
  }

  private void failed(Send send, Send.Fate fate, long statedWait, long now) {
    long took = 2 * (now - send.time) + QUICKEST_VERDICT;
    verdictTime = Math.min(Math.max(took, (verdictTime + took) / 2), SLOWEST_VERDICT);
    lastWasThrottled = fate == Send.Fate.THROTTLED;
    advanceUpTo(send, now);
    turnAway(send, fate, now);
    pause.failed(send, statedWait, now);
    if (send.judged) {
      judge(send, now);
    }
    advance(now);
  }

  /** Notes that a call was never sent, or failed for a reason of its own. */
  public void dismiss(Send send, long now) {
    turnAway(send, Send.Fate.VOID, now);
  }

  private void turnAway(Send send, Send.Fate fate, long now) {
    if (!send.isTurnedAway()) {
      spending.cancel(send);
      gauges.all.forEach(gauge -> gauge.cancel(send, now));
    }
    send.fate = fate;
  }

  /** Notes that a call has ended, and how its usage changed its price. */
  public void ended(Send send, QuotaCost change, long now) {
    inFlight--;
    spending.ended(send.price);
    if (!send.isTurnedAway()) {
      send.fate = Send.Fate.ACCEPTED;
      gauges.all.forEach(gauge -> gauge.served(send, now));
      correct(send, change, now);
    }
    advance(now);
  }

  /** Notes how a call's usage has changed its price. */
  public void correct(Send send, QuotaCost change, long now) {
    spending.correct(change);
    pace.correct(change, now);
    gauges.all.forEach(gauge -> gauge.reprice(send, change, now));
  }

  private void advance(long now) {
    advanceUpTo(null, now);
    if (!gauges.all.isEmpty()) {
      gauges.all.removeIf(gauge -> gauge.isStale(now));
    }
  }

  private void advanceUpTo(@Nullable Send last, long now) {
    for (Send next = unjudged.peekFirst();
        next != null && !next.equals(last);
        next = unjudged.peekFirst()) {
      if (next.fate == Send.Fate.UNKNOWN && now - next.time < verdictTime) {
        return;
      }
      unjudged.removeFirst();
      judge(next, now);
    }
  }

  private void judge(Send send, long now) {
    send.judged = true;
    if (send.fate == Send.Fate.VOID) {
      return;
    }

    boolean wasPaused = pause.isActive(now);
    pause.count(send, now);
    if (wasPaused && pause.age(now) > OUTAGE) {
      spread.dismiss();
    } else if (spread.count(send, now)) {
      pace.lift(sent);
    }
    if (!crowding.count(send, now)) {
      pace.count(send, sent, now);
    }
    if (wasPaused && !pause.isActive(now) && pause.age(now) > BLOCKED) {
      pace.resumed(lastWasThrottled, pause.age(now), now);
    }
  }

  /** Takes in the wait that another replica was told, or with 0 that its probe got through. */
  public void relayed(long wait, long now) {
    pause.relayed(wait, now);
  }

  /** Returns what is left of a stated wait that holds calls back. */
  public long pauseLeft(long now) {
    advance(now);
    return pause.statedWait(now);
  }

  /** Returns what is left of a stated wait, or -1 if our own calls have not changed that. */
  public long pauseNews(long now) {
    return pause.takeNews() ? pause.statedWait(now) : -1;
  }

  /** Returns the most calls that may be in flight after overloads, or {@code Integer.MAX_VALUE}. */
  public int slotCap(long now) {
    return crowding.cap(now);
  }

  /** Returns whether anything was learned from errors that it would hurt to forget. */
  public boolean isWary(long now) {
    return pause.isActive(now) || pace.isActive(now) || spread.isUpheld(now);
  }

  /** Returns the learned rates, perhaps several for one meter and period. */
  public List<QuotaStats.Level> levels(long now) {
    advance(now);
    List<QuotaStats.Level> levels = new ArrayList<>();
    for (Gauge gauge : gauges.all) {
      if (!gauge.isDisproved()) {
        levels.add(level(gauge.rate(), gauge.available(now)));
      }
    }
    if (pace.isActive(now)) {
      levels.add(level(pace.rate(), Math.max(0, pace.available(now))));
    }
    return levels;
  }

  private static QuotaStats.Level level(Rate rate, double available) {
    return new Snapshots.Level(rate, (long) Math.floor(available + 1e-6), true);
  }
}
