package dev.llmbulkhead.core.upstream.capacity;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One upstream's limit on calls at once. It times calls, and gives them to {@link Search} in
 * rounds.
 */
public final class AdaptiveLimit {
  private static final int FEWEST_TIMINGS = 5;

  /** The mean service time is of about this many calls. */
  private static final int SERVICE_MEMORY = 100;

  /** The seconds that a call is taken to last until one has ended. */
  private static final double UNKNOWN_SERVICE = 5;

  /** After this many streams in a row, a call with no output is taken to be in the queue. */
  private static final int ONLY_STREAMS = 20;

  private final IntSupplier ceiling;
  private final TokenTimes times = new TokenTimes();
  private final Growth growth = new Growth(times);
  private final Search search = new Search(growth);
  private final List<Timing> round = new ArrayList<>();
  private @Nullable Flight latest;
  private int inFlight;
  private int mostInFlight;
  private int unanswered;
  private int streamsInARow;
  private double service = UNKNOWN_SERVICE;
  private int servicesTimed;
  private boolean backlog;

  /** Makes one that has learned nothing, under a configured limit that may change. */
  public AdaptiveLimit(IntSupplier ceiling) {
    this.ceiling = ceiling;
  }

  /** Returns one like it that has learned nothing. */
  public AdaptiveLimit afresh() {
    return new AdaptiveLimit(ceiling);
  }

  /** Notes how many calls are waiting in the bulkhead. */
  public void waiting(int calls) {
    backlog = calls > 0;
  }

  /** Returns whether a call must wait until another is answered or ends. */
  public boolean holds(Leeway leeway) {
    return (search.isFirm() || leeway == Leeway.WAITS)
        && (inFlight >= search.limit()
            || (streamsInARow == ONLY_STREAMS && unanswered >= search.mostUnanswered()));
  }

  /** Returns the limit if the server has shown a queue, else {@code Integer.MAX_VALUE}. */
  public int found() {
    return search.hasEvidence() ? Math.min(search.limit(), ceiling.getAsInt()) : Integer.MAX_VALUE;
  }

  /** Books a call that is sent now. */
  public Flight send(long estimatedInput, long now) {
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    unanswered++;
    var flight = new Flight(this, now, inFlight, estimatedInput);
    if (latest != null && latest.timing == null) {
      latest.after = flight;
    }
    flight.before = latest;
    latest = flight;
    return flight;
  }

  /** Takes in a running call's usage, and returns whether that has made room for another. */
  public boolean progressed(Flight flight, TokenUsage usage, long now) {
    if (flight.timing != null || usage.output() == 0) {
      return false;
    }
    boolean held = holds(Leeway.WAITS);
    time(flight, usage, now);
    return held && !holds(Leeway.WAITS);
  }

  /**
   * Times the end of a call that the server took.
   *
   * @param served false if it failed or was given up, which says something only after a long wait
   */
  public void finished(Flight flight, @Nullable TokenUsage usage, boolean served, long now) {
    double seconds = flight.age(now);
    if (flight.timing == null && (served || seconds > Search.SHORT_DELAY)) {
      time(flight, usage == null ? TokenUsage.of(0, 0) : usage, now);
    }
    Timing first = flight.timing;
    if (first == null) {
      return;
    }
    if (served) {
      boolean streamed = usage != null && usage.output() > first.output();
      boolean tooShortToTell = usage != null && usage.output() == 1;
      streamsInARow =
          streamed ? Math.min(streamsInARow + 1, ONLY_STREAMS) : tooShortToTell ? streamsInARow : 0;
    }
    servicesTimed = Math.min(servicesTimed + 1, SERVICE_MEMORY);
    service += (seconds - times.delay(first) - service) / servicesTimed;
  }

  /** Gives back a call's place, whatever became of it. */
  public void ended(Flight flight) {
    inFlight--;
    if (flight.timing == null) {
      unanswered--;
      // It has nothing to be compared with.
      latest = flight.equals(latest) ? null : latest;
    }
    flight.before = null;
    flight.after = null;
  }

  private void time(Flight flight, TokenUsage usage, long now) {
    long input = usage.input() > 0 ? usage.input() - usage.cacheRead() : flight.estimatedInput;
    var timing =
        new Timing(
            flight.sentAt, flight.inFlight, flight.age(now), Math.max(0, input), usage.output());
    flight.timing = timing;
    unanswered--;
    compare(timing, flight.before);
    compare(timing, flight.after);
    growth.add(timing);
    if (search.heeds(timing)) {
      round.add(timing);
    }
    if (round.size() >= FEWEST_TIMINGS + Math.min(inFlight, search.limit()) / 10) {
      boolean atCeiling = mostInFlight >= ceiling.getAsInt();
      search.move(Round.of(round, times, mostInFlight, service), atCeiling, backlog, now);
      round.clear();
      mostInFlight = inFlight;
    }
  }

  private void compare(Timing timing, @Nullable Flight neighbour) {
    if (neighbour != null && neighbour.timing != null) {
      times.compare(timing, neighbour.timing);
    }
  }
}
