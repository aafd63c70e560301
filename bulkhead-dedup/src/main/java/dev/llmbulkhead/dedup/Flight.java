package dev.llmbulkhead.dedup;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One leader's call, and the followers that wait for it. */
public final class Flight {
  private final Flights flights;
  private final RequestKey key;
  private final boolean urgent;
  private final long began;
  private volatile boolean queued;
  private volatile long leftQueueAt;
  private volatile boolean landed;

  // Guarded by this, and frozen once landed.
  private @Nullable Follower first;
  private @Nullable Follower last;
  private int size;
  private boolean deferred;

  Flight(Flights flights, RequestKey key, boolean urgent, long began) {
    this.flights = flights;
    this.key = key;
    this.urgent = urgent;
    this.began = began;
    this.leftQueueAt = began;
  }

  /** Returns whether the leader has high priority. */
  public boolean isUrgent() {
    return urgent;
  }

  public long began() {
    return began;
  }

  /** Lets the next identical call lead a flight of its own. The followers so far stay. */
  public void closeToNewcomers() {
    flights.remove(key, this);
  }

  /** Makes this thread a follower. Returns null if the flight has just landed. */
  public synchronized @Nullable Follower join() {
    if (landed) {
      return null;
    }
    var follower = new Follower();
    if (deferred) {
      follower.defer();
    }
    follower.previous = last;
    if (last == null) {
      first = follower;
    } else {
      last.next = follower;
    }
    last = follower;
    size++;
    return follower;
  }

  /** Takes out a follower that gave up. */
  public synchronized void leave(Follower follower) {
    if (landed) {
      return;
    }
    Follower before = follower.previous;
    Follower after = follower.next;
    if (before == null) {
      first = after;
    } else {
      before.next = after;
    }
    if (after == null) {
      last = before;
    } else {
      after.previous = before;
    }
    size--;
  }

  /** Returns whether the leader is waiting in the bulkhead's queue. */
  public boolean isQueued() {
    return queued;
  }

  /** Notes that the leader waits, and wakes the followers, whose queue timeout now applies. */
  public synchronized void leaderQueued() {
    queued = true;
    for (Follower follower = first; follower != null; follower = follower.next) {
      follower.wake();
    }
  }

  public void leaderLeftQueue(long now) {
    leftQueueAt = now;
    queued = false;
  }

  /** Returns when the leader's wait in the queue ended, or {@code now} if it has not. */
  public long leftQueueAt(long now) {
    return queued ? now : leftQueueAt;
  }

  /** Notes that the leader returned a stage, so that followers stop blocking. */
  public synchronized void defer() {
    deferred = true;
    for (Follower follower = first; follower != null; follower = follower.next) {
      follower.defer();
      follower.wake();
    }
  }

  /** Ends the flight, asking for one outcome for each follower. Landing again does nothing. */
  public void land(Supplier<Landing> outcomes) {
    Follower follower;
    synchronized (this) {
      if (landed) {
        return;
      }
      flights.remove(key, this);
      landed = true;
      follower = first;
      first = null;
      last = null;
      size = 0;
    }
    for (; follower != null; follower = follower.next) {
      follower.deliver(outcomes.get());
    }
  }

  boolean hasLanded() {
    return landed;
  }

  synchronized int followers() {
    return size;
  }
}
