package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.quota.Meter;
import org.jspecify.annotations.Nullable;

/**
 * What a provider really charges, as a share of our price. A rule that was inferred from the wire
 * format can be far out: a proxy may ignore the output cap that the format's owner charges.
 */
final class Markup {
  /** Above this share, the difference is put down to our estimates. */
  private static final double PLAINLY_LOWER = 0.7;

  private static final double MARGIN = 1.2;
  private static final double LEAST = 0.001;
  private static final double KEEP = 0.9;

  private double charged;
  private double priced;
  private double share = 1;

  // The last observation counts only once no verdict on its call has followed.
  private double pendingCharged;
  private double pendingPriced;
  private boolean interrupted;

  boolean isNone() {
    return share == 1;
  }

  double of(long price) {
    return price * share;
  }

  /**
   * Bounds what a call was charged: by all that is missing from the limit, and by the fall since
   * the reading before. Other users of the key only raise those bounds, so the share errs high.
   */
  void observe(Reading reading, Send send, Reading last, @Nullable Send before, double refill) {
    Meter meter = reading.meter();
    charged = charged * KEEP + pendingCharged;
    priced = priced * KEEP + pendingPriced;
    pendingCharged = 0;
    pendingPriced = 0;
    // Output may be counted only as it is produced, so a remainder says nothing of its price.
    if ((meter == Meter.TOKENS || meter == Meter.INPUT_TOKENS)
        && reading.limit() > 0
        && reading.remaining() >= 0) {
      pendingCharged = (double) (reading.limit() - reading.remaining());
      pendingPriced = (double) send.price.on(meter);
      double fall = last.remaining() + refill - reading.remaining();
      if (before != null && !interrupted && last.limit() == reading.limit() && fall >= 0) {
        // Calls that this one may have overtaken are left out.
        double between =
            pendingPriced
                + Math.max(0, send.spent.surelyAhead().on(meter) - before.spent.priced().on(meter));
        if (fall * pendingPriced < pendingCharged * between) {
          pendingCharged = fall;
          pendingPriced = between;
        }
      }
      pendingCharged = Math.min(pendingCharged, 4 * pendingPriced);
    }
    interrupted = false;
    update();
  }

  /** Drops what a call that was turned away seemed to show. */
  void discard() {
    pendingCharged = 0;
    pendingPriced = 0;
    interrupted = true;
    update();
  }

  private void update() {
    double seen = (charged + pendingCharged) / (priced + pendingPriced);
    share = seen < PLAINLY_LOWER ? Math.max(LEAST, MARGIN * seen) : 1;
  }
}
