package dev.llmbulkhead.core.engine;

import java.security.SecureRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;

/** Ids in UUID form: a random start for each process and a counter, since a random one is slow. */
final class AdmissionIds {
  private static final UUID START =
      new UUID(new SecureRandom().nextLong(), new SecureRandom().nextLong());
  private static final AtomicLong COUNTER = new AtomicLong(START.getLeastSignificantBits());

  private AdmissionIds() {}

  static String next() {
    long version4 = (START.getMostSignificantBits() & ~0xF000L) | 0x4000L;
    long variant2 = (COUNTER.incrementAndGet() & (-1L >>> 2)) | Long.MIN_VALUE;
    return new UUID(version4, variant2).toString();
  }
}
