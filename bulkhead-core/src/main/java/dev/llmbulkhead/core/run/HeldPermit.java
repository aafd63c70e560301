package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Ticket;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** A call that its owner ends. If the owner drops it instead, it ends when it is collected. */
final class HeldPermit extends CallHandle implements Permit {
  /**
   * A permit cannot see how its work went. Loading this now spares a release that on a full heap.
   */
  private static final Outcome UNKNOWN = Outcome.UNKNOWN;

  private final Registration watch;

  private HeldPermit(Engine engine, Ticket ticket) {
    super(engine, ticket);
    watch = Dropped.watch(this, () -> engine.reclaim(ticket, false));
  }

  /** Returns the verdict of a call that has one. */
  static Admission orRefusal(Engine engine, Ticket ticket) {
    Rejection refusal = ticket.refusal();
    return refusal != null ? refusal : new HeldPermit(engine, ticket);
  }

  /** On a full heap even the first mention of a class can throw, so all is inside the try. */
  @Override
  @SuppressWarnings("ReachabilityFenceUsage")
  public long release(@Nullable TokenUsage usage) {
    try {
      long refunded = engine.end(ticket, UNKNOWN, usage);
      watch.close();
      Reference.reachabilityFence(this);
      return refunded;
    } catch (Error cutOff) {
      // Should the call not have ended, it does when this is collected.
      return 0;
    }
  }
}
