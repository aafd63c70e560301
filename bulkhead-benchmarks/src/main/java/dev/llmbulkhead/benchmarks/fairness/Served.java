package dev.llmbulkhead.benchmarks.fairness;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** Plays the provider, and counts what it serves in a time that begins after a second's warm-up. */
final class Served {
  final long start = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
  final long end;
  private final AtomicLongArray byTenant = new AtomicLongArray(Workload.TENANTS);
  private final LongAdder tokenNanos = new LongAdder();

  Served(long nanos) {
    end = start + nanos;
  }

  /** Takes as long as such a call does. Once the time is up, the backlog ends at once. */
  void call(int tenant, int tokens) {
    long began = System.nanoTime();
    if (began >= end) {
      return;
    }
    Workload.sleepUntil(began + Workload.nanos(tokens));
    long ended = System.nanoTime();
    tokenNanos.add(tokens * Math.max(0, Math.min(ended, end) - Math.max(began, start)));
    if (ended >= start && ended < end) {
      byTenant.addAndGet(tenant, tokens);
    }
  }

  /** Returns the mean share of the budget that was in flight. */
  double use() {
    return tokenNanos.doubleValue() / Limiter.BUDGET / (end - start);
  }

  double jainIndex() {
    double sum = 0;
    double squares = 0;
    for (int tenant = 0; tenant < Workload.TENANTS; tenant++) {
      double tokens = (double) byTenant.get(tenant);
      sum += tokens;
      squares += tokens * tokens;
    }
    return sum * sum / (Workload.TENANTS * squares);
  }
}
