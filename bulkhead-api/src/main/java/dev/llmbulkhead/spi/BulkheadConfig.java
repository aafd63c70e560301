package dev.llmbulkhead.spi;

import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.WaitTracer;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.UsageStore;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What the builder has checked and hands to the implementation. */
public record BulkheadConfig(
    String name,
    String model,
    Limits limits,
    @Nullable String defaultClass,
    boolean fair,
    boolean requiresTenant,
    boolean adaptsConcurrency,
    @Nullable Duration queueTimeout,
    TokenEstimator estimator,
    long outputCap,
    Mode mode,
    @Nullable Deduplication deduplication,
    @Nullable SharedLimits sharedLimits,
    @Nullable UsageStore usageStore,
    String usageName,
    @Nullable Prices prices,
    @Nullable WaitTracer tracer,
    @Nullable TimeSource timeSource) {}
