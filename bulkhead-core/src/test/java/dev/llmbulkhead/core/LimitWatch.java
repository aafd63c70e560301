package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Changes a bulkhead's limits under load, and checks from inside the callbacks that no grant passed
 * them. The limits follow from the revision, so a callback knows all that applied since its grant.
 */
final class LimitWatch {
  static final Quota LOOSE_QUOTA = Quota.settled().limit(Meter.REQUESTS, 100_000_000, SECOND);

  private static final Quota TIGHT_QUOTA =
      Quota.settled().limit(Meter.REQUESTS, 20_000, SECOND, 20);
  private static final int[] SLOTS = {16, 6, 24, 0, 10, 32, 5};
  private static final long[] BUDGETS = {4_000, 1_000, 6_000, 2_000, 0, 3_000, 8_000, 1_500, 5_000};

  private final LlmBulkhead bulkhead;
  private final AtomicInteger calls = new AtomicInteger();
  private final AtomicLong tokens = new AtomicLong();
  private final AtomicReference<String> breach = new AtomicReference<>();
  private volatile long revision;

  /** Builds a bulkhead with the classes "chat" and "bulk". */
  LimitWatch(BulkheadBuilder builder) {
    bulkhead =
        builder
            .tokenBudget(BUDGETS[0])
            .highPriorityReserve(200)
            .admissionClass(
                "chat", ClassLimits.none().withSlotFloor(2).withTokenFloor(400).withWeight(3))
            .admissionClass("bulk", ClassLimits.none().withSlotCeiling(20).withTenantSlots(8))
            .build();
    change();
  }

  LlmBulkhead bulkhead() {
    return bulkhead;
  }

  synchronized void change() {
    long next = revision + 1;
    revision = next;
    Limits limits =
        bulkhead
            .limits()
            .withRevision(next)
            .withMaxConcurrent(slotsAt(next))
            .withTokenBudget(budgetAt(next));
    Quota quota = next % 11 == 0 ? TIGHT_QUOTA : LOOSE_QUOTA;
    bulkhead.applyLimits(limits.quota().isPresent() ? limits.withQuota(quota) : limits);
  }

  boolean isPaused() {
    return slotsAt(revision) == 0 || budgetAt(revision) == 0;
  }

  /** Counts {@code call} while {@code work} runs, in which it must hold all that it was granted. */
  void count(Call call, Runnable work) {
    if (call.bypassed().isPresent()) {
      work.run();
      return;
    }
    long reserved = call.reservation().total();
    int callsNow = calls.incrementAndGet();
    long tokensNow = tokens.addAndGet(reserved);
    // The last of the counted calls was granted at one of these revisions, beside all the others.
    int mostSlots = 0;
    long mostTokens = 0;
    for (long at = call.revision(), last = revision; at <= last; at++) {
      mostSlots = Math.max(mostSlots, slotsAt(at));
      mostTokens = Math.max(mostTokens, budgetAt(at));
    }
    if (callsNow > mostSlots || tokensNow > mostTokens) {
      breach.set(
          "%d of %d slots, %d of %d tokens".formatted(callsNow, mostSlots, tokensNow, mostTokens));
    }
    try {
      work.run();
    } finally {
      tokens.addAndGet(-reserved);
      calls.decrementAndGet();
    }
  }

  void assertNoLimitWasPassed() {
    assertThat(breach.get()).as("use beyond a limit").isNull();
  }

  private static int slotsAt(long revision) {
    return SLOTS[(int) (revision % SLOTS.length)];
  }

  private static long budgetAt(long revision) {
    return BUDGETS[(int) (revision % BUDGETS.length)];
  }
}
