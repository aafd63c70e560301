package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Bill;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.usage.Account;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The calls that wait for an allowance. They wait apart from the queue, so they hold up nobody
 * else, in a line for each account. A line sends one call at a time back to the queue, to ask
 * again: when a call of this bulkhead has settled, when time brings room, and at growing intervals
 * in case another bulkhead or replica has made some.
 *
 * <p>Within a line, tenants take turns by tokens and their class's weight.
 */
final class Parking {
  private static final long FIRST_POLL = Nanos.SECOND / 50;
  private static final long SLOWEST_POLL = Nanos.SECOND;

  /** A line is given up once as many calls in a row have got through as are left in it, or this. */
  private static final int LEAST_STREAK = 8;

  private static final Comparator<Place> TURN =
      Comparator.comparing((Place place) -> !place.waiter.ticket.isHighPriority())
          .thenComparingDouble(Place::served)
          .thenComparingLong(Place::number);

  private final WaitingRoom room;
  private final Effects effects;
  private final TimeSource time;
  private final Reentry reentry;
  private final Runnable dispatch;

  private final Map<Account, Line> lines = new HashMap<>();
  private final TreeSet<Line> byLength =
      new TreeSet<>(
          Comparator.comparingInt((Line line) -> line.places.size())
              .thenComparingLong(line -> line.number));
  private final Set<Line> due = new LinkedHashSet<>();
  private long numbers;

  /** The lines up to this number have been cleared, though their alarms may still ring. */
  private long era;

  /** A call's place in a line. It keeps that while it asks again. */
  record Place(Line line, Share share, double served, long number, Wait waiter) {}

  /** What one tenant has in a line. */
  private static final class Share {
    double served;
    int places;
  }

  private static final class Line {
    final long number;
    final TreeSet<Place> places = new TreeSet<>(TURN);
    final Map<@Nullable String, Share> shares = new HashMap<>();
    double clock;
    Shortage shortage;

    /** When the account's figures were last seen to change. */
    long since;

    long poll = FIRST_POLL;
    int streak;
    @Nullable Alarm alarm;

    /** The call that has been sent back to ask, and whether room may have come since. */
    @Nullable Wait called;

    boolean stirred;

    Line(long number, Shortage shortage, long since) {
      this.number = number;
      this.shortage = shortage;
      this.since = since;
    }
  }

  Parking(WaitingRoom room, Effects effects, TimeSource time, Reentry reentry, Runnable dispatch) {
    this.room = room;
    this.effects = effects;
    this.time = time;
    this.reentry = reentry;
    this.dispatch = dispatch;
  }

  /** One that may hold what a line's calls wait for must not stand behind them. */
  private static boolean standsAlone(Ticket ticket) {
    return ticket.kind() == Kind.ATTEMPT || ticket.inCallback;
  }

  /** Returns what others are waiting for that a newcomer must not pass, if anything. */
  @Nullable Shortage ahead(Ticket ticket) {
    Line line = lineAhead(ticket);
    return line == null ? null : line.shortage;
  }

  private @Nullable Line lineAhead(Ticket ticket) {
    Bill bill = ticket.bill;
    if (lines.isEmpty() || bill == null || standsAlone(ticket)) {
      return null;
    }
    return bill.accounts().stream()
        .map(lines::get)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Returns for how many nanoseconds a call's line has seen no change in its account. */
  long stalled(Wait wait, Shortage shortage) {
    Place place = wait.place;
    return place != null && place.line.shortage.hasFiguresOf(shortage)
        ? time.nanoTime() - place.line.since
        : 0;
  }

  /** Lines up a call that is not in the queue and holds nothing. */
  void park(Wait wait, Shortage shortage) {
    Ticket ticket = wait.ticket;
    Place place = wait.place;
    if (place != null && place.line.shortage.account().equals(shortage.account())) {
      hear(place.line, shortage);
    } else {
      leave(wait);
      place = newPlace(wait, shortage);
    }
    wait.place = place;
    wait.shortage = shortage;
    ticket.phase = Phase.PARKED;
    seat(place, true);
  }

  private Place newPlace(Wait wait, Shortage shortage) {
    Ticket ticket = wait.ticket;
    Line line = standsAlone(ticket) ? null : lines.get(shortage.account());
    if (line == null) {
      line = new Line(++numbers, shortage, time.nanoTime());
      if (!standsAlone(ticket)) {
        lines.put(shortage.account(), line);
      }
      sleep(line);
    } else if (wait.shortage != null) {
      // It was let go and is denied again, so the line must not let it go once more.
      line.streak = 0;
    }
    Share share = line.shares.computeIfAbsent(ticket.tenantName(), tenant -> new Share());
    double served = Math.max(share.served, line.clock);
    share.served = served + (1.0 + ticket.reserved().total()) / ticket.account().weight();
    return new Place(line, share, served, ++numbers, wait);
  }

  /** Takes in that the call which a line sent to ask has been denied again. */
  private void hear(Line line, Shortage shortage) {
    if (!line.shortage.hasFiguresOf(shortage)) {
      line.since = time.nanoTime();
      line.poll = FIRST_POLL;
    }
    line.shortage = shortage;
    line.streak = 0;
    line.called = null;
    if (line.stirred) {
      due.add(line);
    } else {
      sleep(line);
    }
  }

  private void sleep(Line line) {
    long delay = Math.min(line.poll, line.shortage.most() > 0 ? line.shortage.most() : line.poll);
    line.poll = Math.min(2 * line.poll, SLOWEST_POLL);
    setAlarm(line, delay);
  }

  private void setAlarm(Line line, long delay) {
    if (line.alarm != null) {
      effects.execute(line.alarm::close);
    }
    line.alarm =
        delay == Alarm.NEVER ? null : new Alarm(time, delay, () -> reentry.later(() -> ring(line)));
    if (line.alarm != null) {
      effects.execute(line.alarm::arm);
    }
  }

  private void ring(Line line) {
    if (line.number <= era) {
      return;
    }
    // A call that is stuck in the queue, as at its own cap, must not hold up the line.
    if (line.called != null && line.called.ticket.phase == Phase.QUEUED) {
      leave(line.called);
    }
    due.add(line);
    dispatch.run();
  }

  private void seat(Place place, boolean seated) {
    Line line = place.line;
    byLength.remove(line);
    if (seated ? line.places.add(place) : line.places.remove(place)) {
      place.share.places += seated ? 1 : -1;
      room.keepPlace(place.waiter, seated);
    }
    if (!line.places.isEmpty()) {
      byLength.add(line);
    }
  }

  /** Takes a call out of its line, if it has one, whether it is waiting there or asking again. */
  void leave(Wait wait) {
    Place place = wait.place;
    if (place == null) {
      return;
    }
    Line line = place.line;
    if (wait.equals(line.called)) {
      line.called = null;
      line.streak++;
      due.add(line);
    } else if (!line.places.isEmpty() && line.places.first().equals(place)) {
      due.add(line);
    }
    seat(place, false);
    if (place.share.places == 0 && place.share.served <= line.clock) {
      line.shares.remove(wait.ticket.tenantName(), place.share);
    }
    wait.place = null;
  }

  /** Notes that an account may have more room. */
  void stir(Account account) {
    Line line = lines.isEmpty() ? null : lines.get(account);
    if (line != null) {
      due.add(line);
    }
  }

  void stirAll() {
    due.addAll(byLength);
  }

  /** Returns the next call that is to go back to the queue and ask again, if any. */
  @Nullable Wait next() {
    while (!due.isEmpty()) {
      Line line = due.iterator().next();
      due.remove(line);
      line.stirred = line.called != null;
      if (line.stirred) {
        continue;
      }
      if (line.places.isEmpty()) {
        lines.remove(line.shortage.account(), line);
        setAlarm(line, Alarm.NEVER);
        continue;
      }
      Place place = line.places.first();
      seat(place, false);
      line.clock = Math.max(line.clock, place.served);
      line.called = place.waiter;
      if (line.streak > Math.max(LEAST_STREAK, line.places.size())) {
        leave(place.waiter);
      } else {
        setAlarm(line, SLOWEST_POLL);
      }
      return place.waiter;
    }
    return null;
  }

  /** Returns the waiter, here or in the queue, that gives its place to {@code newcomer}, if any. */
  @Nullable Wait displacedBy(Ticket newcomer) {
    Wait queued = (Wait) room.displacedBy(newcomer);
    if (byLength.isEmpty()) {
      return queued;
    }
    Line ahead = lineAhead(newcomer);
    Share share = ahead == null ? null : ahead.shares.get(newcomer.tenantName());
    int own = room.placesOf(newcomer) + (share == null ? 0 : share.places);
    Place last = byLength.last().places.last();
    int parked = last.waiter.ticket.kind() == Kind.CALL ? last.share.places : 0;
    int inQueue = queued == null ? 0 : room.placesOf(queued.ticket);
    if (parked > Math.max(own + 1, inQueue)) {
      return last.waiter;
    }
    return share == null || inQueue > own + 1 ? queued : null;
  }

  /** Forgets every line, so that their calls can be queued anew. */
  void clear() {
    era = numbers;
    lines.clear();
    byLength.clear();
    due.clear();
  }
}
