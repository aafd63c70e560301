package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.core.route.Site;
import dev.llmbulkhead.core.upstream.Charge;
import dev.llmbulkhead.core.upstream.Fate;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.limits.Limits;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The ledger's side of where calls go: the bulkhead's one quota and its upstreams, or else its
 * deployments, each with a quota of its own. A claim has a trip exactly if there are deployments.
 */
public record Providers(Quotas quotas, Router router) {
  void apply(Limits limits) {
    quotas.configure(limits.quota().orElse(null));
    router.configure(limits.deployments());
  }

  /** Returns the quota that a claim is charged on. */
  public Quotas of(Claim claim) {
    Site site = claim.site();
    return site == null ? quotas : site.quotas;
  }

  /** Returns what waiters have in common if what holds one of them holds the others. */
  public Object destinationOf(Claim claim) {
    return claim.trip != null ? claim.trip.route() : quotas.upstreamOf(claim);
  }

  /** Notes how many calls wait for a claim's destination. */
  public void waiting(Claim claim, int calls) {
    if (claim.trip != null) {
      router.waiting(claim, claim.trip, calls);
    } else {
      quotas.upstreamOf(claim).waiting(calls);
    }
  }

  @Nullable Obstacle check(Claim claim) {
    if (claim.trip == null && !quotas.isActive()) {
      return null;
    }
    if (claim.trip == null && !claim.isPrepaid() && quotas.delays().configured(claim) > 0) {
      return Obstacle.QUOTA;
    }
    return upstreamDelay(claim) > 0 ? Obstacle.UPSTREAM : null;
  }

  @Nullable Obstacle checkWhenIdle(Claim claim) {
    if (claim.trip != null && router.hasNoRoute(claim.trip)) {
      return Obstacle.NO_ROUTE;
    }
    // A route has deployments that are too small only if it has no others.
    return !claim.isPrepaid() && of(claim).delays().neverFits(claim) ? Obstacle.QUOTA : null;
  }

  /** Returns the limit that an obstacle stands for, in a claim's case. */
  public Limit limitOf(Claim claim, Obstacle obstacle) {
    if (obstacle != Obstacle.QUOTA && obstacle != Obstacle.UPSTREAM) {
      return obstacle.limit;
    }
    if (claim.trip != null) {
      return obstacle == Obstacle.QUOTA
          ? Limit.DEPLOYMENT_QUOTA
          : router.limitOf(claim, claim.trip);
    }
    if (obstacle == Obstacle.QUOTA && quotas.delays().configured(claim) > 0) {
      return Limit.QUOTA;
    }
    if (quotas.delays().lacksSlot(claim)) {
      return Limit.LEARNED_SLOTS;
    }
    return quotas.delays().shortfall(claim).isPresent()
        ? Limit.LEARNED_QUOTA
        : Limit.PROVIDER_PAUSE;
  }

  /** Returns how soon time alone could remove {@code obstacle} from a claim's way. */
  public long delay(Claim claim, @Nullable Obstacle obstacle) {
    if (obstacle != Obstacle.QUOTA && obstacle != Obstacle.UPSTREAM) {
      return Nanos.FOREVER;
    }
    return obstacle == Obstacle.QUOTA ? quotas.delays().configured(claim) : upstreamDelay(claim);
  }

  /**
   * Returns 0 if a claim's upstream or a deployment allows it now, else the time until it might.
   */
  public long upstreamDelay(Claim claim) {
    Charge paid = claim.prepaidBy == null ? null : claim.prepaidBy.charge;
    if (paid != null && paid.upstream().equals(of(claim).upstreamOf(claim))) {
      return 0;
    }
    if (claim.trip != null) {
      // These hold capacity that the waiter whose turn it is may need.
      return router.delay(claim, claim.trip, claim.kind() == Kind.ATTEMPT || claim.isNested());
    }
    return quotas.isActive() ? quotas.delays().learned(claim) : 0;
  }

  /** Returns the nanoseconds until the quota allows {@code claim} and still {@code ahead} of it. */
  public long delayBeside(Claim ahead, Claim claim) {
    Quotas own = of(claim);
    return own.isActive() && own.equals(of(ahead)) ? own.delays().beside(ahead, claim) : 0;
  }

  /** Returns a delay that a claim is sure to have, whatever running calls give back or hear. */
  public long leastDelay(Claim claim) {
    ToLongFunction<Quotas> delay =
        each -> each.isActive() ? each.delays().least(claim, claim.isPrepaid()) : 0;
    return claim.trip != null ? router.least(claim.trip, delay) : delay.applyAsLong(quotas);
  }

  /** Returns the wait to tell a refused caller. */
  public long retryAfter(Claim claim) {
    ToLongFunction<Quotas> delay = each -> each.delays().retryAfter(claim);
    return claim.trip != null ? router.least(claim.trip, delay) : delay.applyAsLong(quotas);
  }

  /**
   * Keeps a deployment's room for each of these waiters that none has room for, the one that has
   * been at its front the longest first.
   *
   * @param fronts in their order of arrival, which decides among those that are new at a front
   */
  public void keepRoomFor(List<? extends Claim> fronts) {
    router.keepNothing();
    var byTurn = new TreeMap<Long, Claim>();
    fronts.forEach(front -> byTurn.put(router.turnOf(Objects.requireNonNull(front.trip)), front));
    byTurn.values().forEach(front -> router.keepFor(front, Objects.requireNonNull(front.trip)));
  }

  void take(Claim claim) {
    Claim payer = claim.prepaidBy;
    Quotas own = of(claim);
    if (payer != null && payer.charge != null) {
      own.charges().redirect(payer.charge, claim);
      handOver(payer, claim);
    } else if (own.isActive()) {
      claim.charge = own.charges().take(claim, payer == null);
      if (claim.trip != null) {
        router.start(claim.trip);
      }
    }
  }

  private void handOver(Claim from, Claim to) {
    if (from.trip != null && to.trip != null) {
      router.takeOver(to.trip, from.trip);
    }
    to.charge = from.charge;
    from.charge = null;
  }

  /** Returns a claim's charge. One that has none gets one that spends no configured quota. */
  public Charge chargeOf(Claim claim) {
    if (claim.charge == null) {
      of(claim).activate();
      claim.charge = of(claim).charges().take(claim, false);
    }
    return claim.charge;
  }

  void undo(Claim claim) {
    Charge charge = claim.charge;
    if (charge != null && claim.prepaidBy != null && claim.prepaidBy.charge == null) {
      handOver(claim, claim.prepaidBy);
    } else if (charge != null) {
      of(claim).charges().undo(charge);
      claim.charge = null;
    }
    if (claim.trip != null) {
      router.leave(claim.trip, Fate.UNSENT);
    }
  }
}
