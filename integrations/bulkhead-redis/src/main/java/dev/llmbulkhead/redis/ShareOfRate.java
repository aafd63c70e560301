package dev.llmbulkhead.redis;

import dev.llmbulkhead.redis.Survey.Charge;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** One replica's even share of an allowance, kept on its own clock while the server is lost. */
final class ShareOfRate {
  private static final int SLICES_IN_SPAN = 256;

  final Allowance whole;
  private final int replicas;
  private final double capacity;

  /** Debt is at most one span's amount, and a guess has none. A rate of 0 keeps its count. */
  private final double mostSpent;

  private final long span;
  private final double perNano;

  /** A window's charges, oldest first. Each slice takes those of a 256th of a span. */
  private final ArrayDeque<Slice> slices = new ArrayDeque<>();

  private double spent;
  private long asOf;

  private static final class Slice {
    long first;
    long last;
    double sum;
  }

  ShareOfRate(Allowance whole, int replicas, long asOf) {
    this.whole = whole;
    this.replicas = replicas;
    this.capacity = (double) whole.capacity() / replicas;
    double mostDebt = whole.advisory() ? 0 : (double) whole.amount() / replicas;
    this.mostSpent = whole.amount() == 0 ? Double.MAX_VALUE : capacity + mostDebt;
    this.span = Math.min(TimeUnit.NANOSECONDS.convert(whole.span()), Long.MAX_VALUE / 4);
    this.perNano = (double) whole.amount() / replicas / span;
    this.asOf = asOf;
  }

  /**
   * Books this share of what all replicas have spent.
   *
   * @param window a window's charges, with their ages at the earlier time {@code surveyedAt}
   * @param total all that is spent now. What the charges do not explain counts as spent just now.
   */
  void takeOver(List<Charge> window, long surveyedAt, double total, long now) {
    window.forEach(charge -> append(charge.sum() / replicas, surveyedAt - charge.age()));
    double missing = total / replicas - spent(now);
    if (missing > 0) {
      book(missing, now);
    }
    for (var newest = slices.descendingIterator(); missing < 0 && newest.hasNext(); ) {
      missing -= adjust(newest.next(), missing);
    }
  }

  /** Takes on what was spent of the allowance that this one replaces. */
  void inherit(ShareOfRate old, long now) {
    if (whole.windowed() && old.whole.windowed()) {
      old.charges(1, now).forEach(charge -> append(charge.sum(), now - charge.age()));
    } else {
      book(old.spent(now), now);
    }
  }

  /** Returns a part of each charge that has not come back yet, oldest first. */
  List<Charge> charges(double part, long now) {
    double all = spent(now);
    return whole.windowed()
        ? slices.stream().map(slice -> new Charge(now - slice.last, slice.sum * part)).toList()
        : List.of(new Charge(0, all * part));
  }

  double spent(long now) {
    if (whole.windowed()) {
      while (!slices.isEmpty() && now - slices.getFirst().last >= span) {
        double expired = slices.removeFirst().sum;
        spent = slices.isEmpty() ? 0 : spent - expired;
      }
    } else {
      spent = Math.max(0, spent - (now - asOf) * perNano);
    }
    asOf = now;
    return spent;
  }

  /**
   * Returns the nanoseconds until a call of this cost fits. One above the share needs all of it.
   */
  long waitFor(long cost, long now) {
    if (whole.amount() == 0) {
      return Long.MAX_VALUE;
    }
    double lack = spent(now) + Math.min((double) cost, capacity) - capacity;
    if (lack <= 0 || !whole.windowed()) {
      return (long) Math.ceil(Math.max(0, lack) / perNano);
    }
    long wait = 0;
    for (var oldest = slices.iterator(); lack > 0 && oldest.hasNext(); ) {
      Slice slice = oldest.next();
      lack -= slice.sum;
      wait = slice.last + span - now;
    }
    return wait;
  }

  /** Books a charge or a refund. A window takes refunds off its newest slice alone. */
  void book(double change, long now) {
    double bounded = Math.min(change, Math.max(0, mostSpent - spent(now)));
    Slice newest = slices.peekLast();
    if (!whole.windowed()) {
      spent = Math.max(0, spent + bounded);
    } else if (bounded > 0 && (newest == null || now - newest.first > span / SLICES_IN_SPAN)) {
      append(bounded, now);
    } else if (newest != null) {
      newest.last = bounded > 0 ? now : newest.last;
      adjust(newest, bounded);
    }
  }

  private void append(double sum, long time) {
    var slice = new Slice();
    slice.first = time;
    slice.last = time;
    slices.add(slice);
    adjust(slice, sum);
  }

  /** Returns as much of the change as the slice could take. */
  private double adjust(Slice slice, double change) {
    double booked = Math.max(change, -slice.sum);
    slice.sum += booked;
    spent += booked;
    return booked;
  }
}
