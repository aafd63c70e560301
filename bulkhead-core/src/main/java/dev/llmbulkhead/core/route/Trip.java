package dev.llmbulkhead.core.route;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.Prefixes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call's way to a deployment. All that takes hashing is done before the lock is taken. */
public final class Trip {
  private static final long NOT_YET = Long.MIN_VALUE;

  final CallOptions options;
  public final Prefixes prompt;
  final long[] references;
  final boolean capped;

  /** An attempt goes nowhere that its call may not. */
  CallOptions optionsOfCall = CallOptions.defaults();

  /** The deployment of the call that this is an attempt of, if it has to stay there. */
  @Nullable Site confinedTo;

  /** The deployments that it may use, the lowest tier first. */
  List<Site> route = List.of();

  /** Where it runs; before its grant, where it would go or could first. */
  volatile @Nullable Site site;

  /** Its turn among the waiters that room is kept for; 0 until it has been held at a front. */
  long turn;

  int denials;
  @Nullable Stay stay;
  private long waitBegan = NOT_YET;

  /** A call's time on a deployment. Its first attempt may take that over. */
  static final class Stay {
    final Site site;
    final long number;
    final long since;
    boolean judged;
    boolean turnedAway;

    Stay(Site site, long number, long since) {
      this.site = site;
      this.number = number;
      this.since = since;
    }
  }

  public Trip(LlmRequest request, CallOptions options) {
    this.options = options;
    prompt = request.prefixes();
    references = Pins.keysOf(request.references());
    capped = request.maxTokens().isPresent();
  }

  public @Nullable Site site() {
    return site;
  }

  /** Returns what the calls that can use the same deployments have in common. */
  public Object route() {
    return route;
  }

  /** Returns whether it counts as running on its deployment. */
  public boolean isStaying() {
    return stay != null;
  }

  /** Returns whether it has been sent to its deployment, and turned away. */
  public boolean wasTurnedAway() {
    return stay != null && stay.turnedAway;
  }

  /** Returns whether it may be put to another deployment, after a denial by other replicas. */
  public boolean hasUntried() {
    return denials < route.size();
  }

  /** Forgets how long it has waited, as that was for a limit of its own. */
  public void restartWait() {
    waitBegan = NOT_YET;
  }

  long waited(long now) {
    waitBegan = waitBegan == NOT_YET ? now : waitBegan;
    return now - waitBegan;
  }
}
