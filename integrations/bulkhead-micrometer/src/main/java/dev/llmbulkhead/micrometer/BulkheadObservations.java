package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.monitor.WaitTracer;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Shows each call's wait as an observation named {@code llm.bulkhead.admission}, and so in traces
 * as a span named {@code wait} and the bulkhead's name. It is a child of the observation that is
 * current on the thread that asks, and lasts from the call's arrival to its verdict.
 *
 * {@snippet :
 * LlmBulkhead.builder("gpt-4o", 20).tracer(BulkheadObservations.of(registry)).build();
 * }
 *
 * <p>Its keys are all of low cardinality: {@code bulkhead}, {@code class}, {@code deployment}, and
 * {@code outcome}, which is {@code admitted}, {@code bypassed} or {@code rejected}. A refusal, also
 * an overridden one, has its {@code reason}, {@code limit} and {@code constraint}. A key that does
 * not apply is {@code none}. It holds no tenant and nothing of the request.
 */
public final class BulkheadObservations implements WaitTracer {
  /** Registries share one scope for each thread, which Micrometer's own propagation relies on. */
  private static final ObservationRegistry SCOPES = ObservationRegistry.create();

  /** The observation that a caller's waits go under, as an attachment of that caller. */
  public static final class Parent {
    private final Observation observation;

    /** What was current where this was made. Any other has been opened since, so is nearer. */
    private final @Nullable Observation outranked = current();

    private Parent(Observation observation) {
      this.observation = observation;
    }
  }

  private record Waiting(Observation observation) implements Span {
    @Override
    public void granted(CallInfo call) {
      stop(Verdict.of(call), call.deployment().orElse(Verdict.NONE));
    }

    @Override
    public void refused(Rejection rejection) {
      stop(Verdict.of(rejection), Verdict.NONE);
    }

    private void stop(Verdict verdict, String deployment) {
      observation.lowCardinalityKeyValues(verdict.keyValues().and("deployment", deployment)).stop();
    }
  }

  private final ObservationRegistry registry;

  private BulkheadObservations(ObservationRegistry registry) {
    this.registry = Objects.requireNonNull(registry, "registry");
  }

  /** Returns a tracer for any number of bulkheads. */
  public static BulkheadObservations of(ObservationRegistry registry) {
    return new BulkheadObservations(registry);
  }

  /**
   * Returns this thread's observation, or null if it has none, to take along to a client that asks
   * for admission on another thread.
   *
   * {@snippet :
   * HttpBulkhead.of(bulkhead).withAttachment(BulkheadObservations::parent);
   * }
   */
  public static @Nullable Parent parent() {
    Observation nearest = nearest();
    return nearest == null ? null : new Parent(nearest);
  }

  /**
   * Returns an observation that need not be current, such as one from a Reactor context, for {@link
   * CallerContext#withAttachment}.
   */
  public static Parent under(Observation observation) {
    return new Parent(Objects.requireNonNull(observation, "observation"));
  }

  @SuppressWarnings("ReferenceEquality") // An observation is equal to itself alone.
  private static @Nullable Observation nearest() {
    Observation current = current();
    Parent given = CallerContext.given().attachment(Parent.class).orElse(null);
    return given != null && (current == null || current == given.outranked)
        ? given.observation
        : current;
  }

  /** A client that is not observed, such as a plain RestClient, still opens an empty scope. */
  private static @Nullable Observation current() {
    Observation.Scope scope = SCOPES.getCurrentObservationScope();
    while (scope != null && scope.getCurrentObservation().isNoop()) {
      scope = scope.getPreviousObservationScope();
    }
    return scope == null ? null : scope.getCurrentObservation();
  }

  @Override
  public Span begin(String bulkhead) {
    Observation parent = nearest();
    if (parent == null || parent.equals(SCOPES.getCurrentObservation())) {
      return start(bulkhead);
    }
    // A tracer prefers the thread's own span to a parent that is only named, so it is made current.
    try (Observation.Scope scope = parent.openScope()) {
      return start(bulkhead);
    }
  }

  private Span start(String bulkhead) {
    return new Waiting(
        Observation.createNotStarted("llm.bulkhead.admission", registry)
            .contextualName("wait " + bulkhead)
            .lowCardinalityKeyValue("bulkhead", bulkhead)
            .start());
  }
}
