package dev.llmbulkhead.dedup;

import dev.llmbulkhead.Registration;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The calls of one bulkhead that are in flight and can be followed. Nothing is kept afterwards. */
public final class Flights {
  /**
   * The flights that this thread works for. It is inherited, so that a thread started by a leader's
   * callback does not wait for that callback either.
   */
  private static final InheritableThreadLocal<@Nullable Leading> LEADING =
      new InheritableThreadLocal<>();

  private final ConcurrentHashMap<RequestKey, Flight> byKey = new ConcurrentHashMap<>();

  private record Leading(Flight flight, @Nullable Leading outer) {}

  /** A call's part in a flight. */
  public record Seat(Flight flight, boolean leads) {}

  /** Returns the flight for {@code key}, starting one at {@code now} if there is none. */
  public Seat board(RequestKey key, boolean urgent, long now) {
    Flight flight = byKey.get(key);
    if (flight != null) {
      return new Seat(flight, false);
    }
    var fresh = new Flight(this, key, urgent, now);
    flight = byKey.putIfAbsent(key, fresh);
    return flight == null ? new Seat(fresh, true) : new Seat(flight, false);
  }

  /** Marks this thread as working for {@code flight}, until the handle is closed. */
  public static Registration lead(Flight flight) {
    Leading outer = LEADING.get();
    Leading live = outer;
    while (live != null && live.flight.hasLanded()) {
      live = live.outer;
    }
    LEADING.set(new Leading(flight, live));
    return () -> LEADING.set(outer);
  }

  /** Returns whether this thread works for {@code flight}, and so must not follow it. */
  public static boolean isInside(Flight flight) {
    for (Leading leading = LEADING.get(); leading != null; leading = leading.outer) {
      if (leading.flight.equals(flight)) {
        return true;
      }
    }
    return false;
  }

  void remove(RequestKey key, Flight flight) {
    byKey.remove(key, flight);
  }

  public int size() {
    return byKey.size();
  }

  public int followers() {
    return byKey.values().stream().mapToInt(Flight::followers).sum();
  }
}
