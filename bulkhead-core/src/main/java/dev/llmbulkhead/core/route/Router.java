package dev.llmbulkhead.core.route;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.upstream.Billable;
import dev.llmbulkhead.core.upstream.Fate;
import dev.llmbulkhead.core.upstream.PromptCache;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.StepClock;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A bulkhead's deployments. A call is given its route, the ones that it may use, when it arrives,
 * and is bound to one of them only when it starts.
 */
public final class Router {
  private static final Comparator<Site> BY_TIER =
      Comparator.comparingInt(site -> site.settings.tier());

  private final String model;
  private final StepClock clock;
  private final @Nullable IntSupplier ceiling;
  private final Pins pins = new Pins();
  private final PromptCache prompts = new PromptCache();
  private final Chooser chooser = new Chooser(prompts);

  private Map<String, Site> byName = Map.of();
  private List<Site> byTier = List.of();
  private long numbers;

  /** Makes one with no deployments. With a ceiling, each finds its own limit on calls below it. */
  public Router(String model, StepClock clock, @Nullable IntSupplier ceiling) {
    this.ceiling = ceiling;
    this.model = model;
    this.clock = clock;
  }

  /** Swaps in other deployments. One that keeps its name keeps all that is known of it. */
  public void configure(Map<String, Deployment> deployments) {
    var next = new LinkedHashMap<String, Site>();
    deployments.forEach(
        (name, settings) -> {
          Site site = byName.get(name);
          site = site != null ? site : new Site(name, settings, model, clock, ++numbers, ceiling);
          site.configure(settings);
          next.put(name, site);
        });
    byName = next;
    byTier = next.values().stream().sorted(BY_TIER).toList();
  }

  public Collection<Site> sites() {
    return byName.values();
  }

  public @Nullable Site site(String name) {
    return byName.get(name);
  }

  /** Works out which deployments a call may use. */
  public void plan(Billable call, Trip trip) {
    List<Site> route = allowed(trip);
    route = preferring(route, site -> !site.quotas.delays().neverFits(call));
    long size = call.reserved().input() + (trip.capped ? call.reserved().maxOutput() : 0);
    long largest = 0;
    for (Site site : route) {
      largest = Math.max(largest, contextOf(site));
    }
    long needed = Math.min(size, largest);
    trip.route = preferring(route, site -> contextOf(site) >= needed);
    if (trip.stay == null) {
      // Observe mode runs even a call that no deployment may take.
      trip.site = (trip.route.isEmpty() ? byTier : trip.route).getFirst();
    }
    trip.waited(clock.now());
  }

  private static long contextOf(Site site) {
    return site.settings.contextLimit().orElse(Long.MAX_VALUE);
  }

  private List<Site> allowed(Trip trip) {
    if (trip.confinedTo != null) {
      return List.of(trip.confinedTo);
    }
    Predicate<Site> wanted = site -> allows(trip.options, site) && allows(trip.optionsOfCall, site);
    if (trip.references.length == 0) {
      return where(byTier, wanted.and(site -> !site.settings.draining()));
    }
    // State that was made elsewhere, as by an upload, is looked for in a fixed order.
    String owner = pins.find(trip.references);
    Set<String> order =
        trip.options.deployments().filter(SequencedSet.class::isInstance).orElse(byName.keySet());
    return order.stream()
        .flatMap(name -> Stream.ofNullable(byName.get(name)))
        .filter(wanted.and(site -> owner == null || owner.equals(site.name)))
        .limit(1)
        .toList();
  }

  private static boolean allows(CallOptions options, Site site) {
    Set<String> only = options.deployments().orElse(null);
    return (only == null || only.contains(site.name))
        && !options.excludedDeployments().contains(site.name);
  }

  private static List<Site> preferring(List<Site> route, Predicate<Site> test) {
    List<Site> passing = where(route, test);
    return passing.isEmpty() ? route : passing;
  }

  private static List<Site> where(List<Site> route, Predicate<Site> test) {
    for (Site site : route) {
      if (!test.test(site)) {
        return route.stream().filter(test).toList();
      }
    }
    return route;
  }

  /**
   * Plans an attempt of a call, and returns whether it can take over that call's stay.
   *
   * @param first whether no attempt has done so yet
   */
  public boolean planAttempt(Billable attempt, Trip trip, Trip call, boolean first) {
    boolean free =
        trip.options.deployments().isPresent() || !trip.options.excludedDeployments().isEmpty();
    trip.optionsOfCall = call.options;
    trip.confinedTo = free ? null : call.site;
    plan(attempt, trip);
    trip.site = trip.route.contains(call.site) ? call.site : trip.site;
    Trip.Stay stay = call.stay;
    boolean takesOver = first && stay != null && !stay.turnedAway && trip.route.contains(stay.site);
    if (takesOver) {
      trip.confinedTo = call.site;
      plan(attempt, trip);
    }
    return takesOver;
  }

  public boolean hasNoRoute(Trip trip) {
    return trip.route.isEmpty();
  }

  /** Returns what holds a call that no deployment takes now. Later tiers may only not be due. */
  public Limit limitOf(Billable call, Trip trip) {
    List<Site> working = where(trip.route, site -> !site.health.isOut(clock.now()));
    if (working.isEmpty()) {
      return Limit.DEPLOYMENT_OUTAGE;
    }
    int first = working.getFirst().settings.tier();
    return working.stream()
            .allMatch(
                site ->
                    site.settings.tier() > first
                        || site.isFull()
                        || site.quotas.delays().lacksSlot(call))
        ? Limit.DEPLOYMENT_SLOTS
        : Limit.DEPLOYMENT_QUOTA;
  }

  /**
   * Sets where a call is to go, and returns 0 if it can now, else the time after which to ask
   * again.
   *
   * @param first whether it may take room that is kept for a waiter
   */
  public long delay(Billable call, Trip trip, boolean first) {
    return chooser.choose(call, trip, first, clock.now());
  }

  /** Returns the least of a figure over the deployments that a call may use. */
  public long least(Trip trip, ToLongFunction<Quotas> figure) {
    return trip.route.stream().mapToLong(site -> figure.applyAsLong(site.quotas)).min().orElse(0);
  }

  /** Notes how many calls are waiting for a route. */
  public void waiting(Billable call, Trip trip, int calls) {
    for (Site site : trip.route) {
      site.waiting = calls;
      site.quotas.upstreamOf(call).waiting(calls);
    }
  }

  /** Keeps no room for any waiter. */
  public void keepNothing() {
    for (Site site : byTier) {
      site.keptFor = null;
      site.spokenFor = false;
    }
  }

  /** Returns the turn of a call at the front of its route, which it gets when it is first asked. */
  public long turnOf(Trip trip) {
    trip.turn = trip.turn == 0 ? ++numbers : trip.turn;
    return trip.turn;
  }

  /** Keeps the room of the deployment that could first take a waiter, if none can now. */
  public void keepFor(Billable call, Trip trip) {
    boolean held = delay(call, trip, false) > 0;
    Site site = trip.site;
    if (site != null && !site.spokenFor) {
      site.spokenFor = true;
      site.keptFor = held ? trip : null;
    }
  }

  /** Starts a call on the deployment that was last chosen for it. */
  public void start(Trip trip) {
    Site site = Objects.requireNonNull(trip.site);
    long now = clock.now();
    prompts.add(trip.prompt, site.place, now);
    var stay = new Trip.Stay(site, site.health.send(now), now);
    site.lastUse = ++numbers;
    site.enter();
    trip.stay = stay;
  }

  /** Lets an attempt take its call's place on their deployment. */
  public void takeOver(Trip attempt, Trip call) {
    prompts.add(attempt.prompt, Objects.requireNonNull(attempt.site).place, clock.now());
    attempt.stay = call.stay;
    call.stay = null;
  }

  /** Takes in a call's fate. Only the first that is heard counts towards health. */
  public void hear(Trip trip, Fate fate) {
    Trip.Stay stay = trip.stay;
    if (stay == null || fate == Fate.UNKNOWN) {
      return;
    }
    stay.turnedAway |= fate.isTurnedAway();
    if (!stay.judged) {
      stay.judged = true;
      switch (fate) {
        case FAILED -> stay.site.health.failed(stay.number, stay.since, clock.now());
        case UNSENT -> stay.site.health.unsend(stay.number);
        default -> stay.site.health.succeeded(stay.number);
      }
    }
    if (fate == Fate.SERVED && !stay.turnedAway) {
      pins.put(trip.references, stay.site.name);
    }
  }

  /** Ends a call's stay on its deployment, if it has one. */
  public void leave(Trip trip, Fate fate) {
    hear(trip, fate);
    if (trip.stay != null) {
      trip.stay.site.leave();
      trip.stay = null;
    }
  }

  /** Notes that other replicas have left no room where a call was to go. */
  public void denied(Trip trip, long delay) {
    trip.denials++;
    Objects.requireNonNull(trip.site).denied(delay, clock.now());
  }

  /** Returns a step that notes where the state of a reply is. This does its hashing. */
  public static Consumer<Router> pinning(Trip trip, List<StateId> created) {
    long[] keys = Pins.keysOf(created);
    return router -> {
      router.hear(trip, Fate.SERVED);
      router.pins.put(keys, Objects.requireNonNull(trip.site).name);
    };
  }

  public Map<String, BulkheadStats.DeploymentStats> stats() {
    var stats = new LinkedHashMap<String, BulkheadStats.DeploymentStats>();
    byName.forEach(
        (name, site) ->
            stats.put(
                name,
                new Snapshots.DeploymentStats(
                    site.health.isOut(clock.now()),
                    site.running,
                    site.health.sent,
                    site.health.failures,
                    site.quotas.stats())));
    return stats;
  }
}
