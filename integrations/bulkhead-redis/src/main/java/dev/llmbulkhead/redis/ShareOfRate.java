package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.SharedTerms.Allowance;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;

/** One replica's even share of an allowance, kept on its own clock while the server is lost. */
final class ShareOfRate {
  private static final int SLICES_IN_SPAN = 256;

  final Allowance whole;
  private final double capacity;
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

  /** Makes a share of which {@code spent} was used at the time {@code asOf}. */
  ShareOfRate(Allowance whole, int replicas, double spent, long asOf) {
    this.whole = whole;
    this.capacity = (double) whole.capacity() / replicas;
    this.span = Math.min(TimeUnit.NANOSECONDS.convert(whole.span()), Long.MAX_VALUE / 4);
    this.perNano = (double) whole.amount() / replicas / span;
    this.asOf = asOf;
    book(spent, asOf);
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
    double before = spent(now);
    if (!whole.windowed()) {
      spent = Math.max(0, before + change);
      return;
    }
    Slice newest = slices.peekLast();
    if (change > 0 && (newest == null || now - newest.first > span / SLICES_IN_SPAN)) {
      newest = new Slice();
      newest.first = now;
      slices.add(newest);
    }
    if (newest != null) {
      double booked = Math.max(change, -newest.sum);
      newest.last = change > 0 ? now : newest.last;
      newest.sum += booked;
      spent += booked;
    }
  }
}
