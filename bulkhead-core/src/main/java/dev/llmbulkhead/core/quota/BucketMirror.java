package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.ChargingRule.Basis;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;

/**
 * Mirrors a limit that refills continuously.
 *
 * <p>What others spend reaches us a reply late, so we leave a cushion in the provider's bucket,
 * sized by how much less than expected recent replies found there. A bucket that is neither empty
 * nor full refills at the same rate, so the cushion costs burst but no throughput.
 */
final class BucketMirror extends Mirror {
  private static final double CUSHION_PER_SURPRISE = 2;
  private static final double LARGEST_CUSHION = 0.5;

  /** One surprise, however large, says little about the next: the cushion grows by steps. */
  private static final double CUSHION_STEP = 0.1;

  /** The cushion shrinks by half over this many periods. */
  private static final double CUSHION_HALF_LIFE = 3;

  private final Bucket bucket;
  private double cushion;
  private long cushionAt;

  BucketMirror(int slot, Rate rate, ChargingRule rule, History history, long now) {
    super(slot, rate, rule, history);
    double amount = (double) rate.amount();
    bucket = new Bucket(meter, amount, amount, (double) Nanos.of(rate.period()));
    cushionAt = now;
  }

  @Override
  void correct(Reading reading, Stamp sent, double doubt, long now) {
    long period = Nanos.of(rate.period());
    double amount = (double) rate.amount();
    double size =
        reading.isShortBucket(period)
            ? Math.max(1, Math.min(amount, reading.remaining() + reading.reset() * amount / period))
            : amount;
    bucket.resize(size, amount, (double) period, now);

    // Output that is yet to be produced is not in the provider's figure.
    boolean produced = meter == Meter.OUTPUT_TOKENS || meter == Meter.TOKENS;
    long unseen = produced && sent.rule.basis() == Basis.AS_PRODUCED ? sent.heldOutput : 0;
    double then = (double) (reading.remaining() - unseen);
    double level = then + bucket.refill(now - sent.time) - history.since(meter, sent);
    level = Math.max(-size, Math.min(level, mostPossible(sent.time, now)));
    bucket.set(reconcile(bucket.available(now), level, doubt), now);

    if (sent.expected != null && !Double.isNaN(sent.expected[slot])) {
      adaptCushion(sent.expected[slot] - then, period, now);
    }
  }

  /** Refill that met a full bucket was lost: it holds no more than if it had been full since. */
  private double mostPossible(long from, long now) {
    double most = bucket.capacity();
    long first = Math.max(from / Nanos.SECOND + 1, now / Nanos.SECOND - History.SECONDS + 1);
    for (long time = first * Nanos.SECOND; time <= now; time += Nanos.SECOND) {
      most =
          Math.min(
              most, bucket.capacity() + bucket.refill(now - time) - history.since(meter, time));
    }
    return most;
  }

  private void adaptCushion(double surprise, long period, long now) {
    long elapsed = now - cushionAt;
    cushionAt = now;
    double step = Math.min(bucket.refill(elapsed), bucket.capacity() * CUSHION_STEP);
    double wanted = Math.min(CUSHION_PER_SURPRISE * surprise, cushion + step);
    cushion = Math.max(wanted, cushion * Math.pow(0.5, elapsed / (CUSHION_HALF_LIFE * period)));
    cushion = Math.min(cushion, bucket.capacity() * LARGEST_CUSHION);
  }

  private double keptBack() {
    double size = bucket.capacity();
    return Math.floor(Math.min(Math.max(cushion, size * rule.headroom()), size * LARGEST_CUSHION));
  }

  @Override
  double believed(long now) {
    return bucket.available(now);
  }

  @Override
  double capacity() {
    return bucket.capacity() - keptBack();
  }

  @Override
  double available(long now) {
    return bucket.available(now) - keptBack();
  }

  @Override
  long waitFor(double level, long now) {
    return bucket.waitFor(Math.min(level + keptBack(), bucket.capacity()), now);
  }

  @Override
  void book(long amount, Stamp sent, long now) {
    bucket.book(amount, sent, now);
  }
}
