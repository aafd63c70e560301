package dev.llmbulkhead.core.queue;

import org.jspecify.annotations.Nullable;

/** Waiters in order of arrival, behind any that are back from a turn. */
class Line {
  @Nullable Waiter first;
  @Nullable Waiter last;

  final boolean isEmpty() {
    return first == null;
  }

  final void append(Waiter waiter) {
    for (Waiter at = waiter.turn == 0 ? null : first; at != null; at = at.next) {
      if (at.turn == 0 || at.turn > waiter.turn) {
        insertBefore(at, waiter);
        return;
      }
    }
    waiter.previous = last;
    if (last == null) {
      first = waiter;
    } else {
      last.next = waiter;
    }
    last = waiter;
  }

  private void insertBefore(Waiter after, Waiter waiter) {
    waiter.previous = after.previous;
    waiter.next = after;
    if (after.previous == null) {
      first = waiter;
    } else {
      after.previous.next = waiter;
    }
    after.previous = waiter;
  }

  final void unlink(Waiter waiter) {
    Waiter before = waiter.previous;
    Waiter after = waiter.next;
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
    waiter.previous = null;
    waiter.next = null;
  }
}
