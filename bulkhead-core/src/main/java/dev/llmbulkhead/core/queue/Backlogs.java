package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.ledger.Providers;
import dev.llmbulkhead.core.rate.Nanos;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The calls that wait for any limit. They share one {@link FairQueue}, whose front holds up the
 * rest. But a call that its own upstream holds back must hold up only that upstream's calls. So
 * when it comes to the front while others' calls wait, it is set aside, in a fair queue for that
 * upstream alone. The queues whose fronts are free to go share equally.
 *
 * <p>With deployments, the set of those that a call may use stands for its upstream. Such sets can
 * overlap, so room is kept for each front in turn.
 */
final class Backlogs {
  private final Ledger ledger;
  private final Providers providers;
  private final FairQueue common;
  private final Map<Object, Backlog> byUpstream = new HashMap<>();

  /** The upstreams that have attempts waiting, or calls set aside. */
  private final Set<Backlog> held = new LinkedHashSet<>();

  /** The tokens that the queues which are free to go have been served. */
  private long clock;

  private long delay;

  /** The waiters of one upstream. */
  private static final class Backlog {
    /** Attempts hold slots that the others may be waiting for, so they go first. */
    final NavigableSet<Waiter> attempts = Waiter.line();

    @Nullable FairQueue aside;
    int waiting;
  }

  Backlogs(Ledger ledger) {
    this.ledger = ledger;
    this.providers = ledger.providers();
    this.common = new FairQueue(ledger);
  }

  boolean isEmpty() {
    return byUpstream.isEmpty();
  }

  void add(Waiter waiter) {
    Backlog backlog =
        byUpstream.computeIfAbsent(providers.destinationOf(waiter.claim), key -> new Backlog());
    providers.waiting(waiter.claim, ++backlog.waiting);
    if (waiter.claim.kind() == Kind.ATTEMPT) {
      backlog.attempts.add(waiter);
      held.add(backlog);
    } else {
      common.add(waiter);
    }
  }

  /** Takes out a waiter, and charges its flow if it is {@code starting}. */
  void remove(Waiter waiter, boolean starting) {
    Backlog backlog = backlogOf(waiter);
    FairQueue queue = waiter.queue;
    if (queue == null) {
      backlog.attempts.remove(waiter);
    } else if (starting) {
      serve(queue, waiter.claim).start(waiter);
    } else {
      queue.remove(waiter);
    }
    if (backlog.aside != null && backlog.aside.isEmpty()) {
      backlog.aside = null;
    }
    if (backlog.aside == null && backlog.attempts.isEmpty()) {
      held.remove(backlog);
    }
    providers.waiting(waiter.claim, --backlog.waiting);
    if (backlog.waiting == 0) {
      byUpstream.remove(providers.destinationOf(waiter.claim));
    }
    if (waiter.claim.trip != null && byUpstream.size() < 2) {
      providers.router().keepNothing();
    }
  }

  /** Charges the flow of a newcomer that starts without waiting. */
  void start(Contender claim) {
    serve(queueOf(claim), claim).start(claim);
  }

  private FairQueue serve(FairQueue queue, Contender claim) {
    clock = Math.max(clock, queue.served);
    queue.served += claim.cost();
    return queue;
  }

  /** Returns an attempt that may start now, if there is one. */
  @Nullable Waiter nextAttempt() {
    delay = Nanos.FOREVER;
    return firstAttempt(attempt -> check(attempt) == null);
  }

  /** Returns an attempt that waits for the configured quota, which every call needs. */
  private @Nullable Waiter attemptAhead() {
    return firstAttempt(attempt -> ledger.check(attempt.claim) == Obstacle.QUOTA);
  }

  private @Nullable Waiter firstAttempt(Predicate<Waiter> wanted) {
    for (Backlog backlog : held) {
      if (!backlog.attempts.isEmpty() && wanted.test(backlog.attempts.first())) {
        return backlog.attempts.first();
      }
    }
    return null;
  }

  /** Returns a waiter other than an attempt that may start now, if there is one. */
  @Nullable Waiter next() {
    if (byUpstream.size() > 1) {
      setAside();
      keepRoomForFronts();
    }
    if (attemptAhead() != null) {
      return null;
    }
    List<FairQueue> free = freeQueues();
    Waiter front = null;
    for (FairQueue queue : free) {
      Waiter next = front == null ? queue.next() : queue.passer(front);
      delay = Math.min(delay, queue.quotaDelay());
      if (next != null && backlogOf(next).attempts.isEmpty()) {
        return next;
      }
      front = front == null ? queue.front() : front;
    }
    return null;
  }

  /** Returns the queues whose fronts their upstreams do not hold back, the least served first. */
  private List<FairQueue> freeQueues() {
    if (held.isEmpty()) {
      return List.of(common);
    }
    List<FairQueue> free = new ArrayList<>();
    for (FairQueue queue : queues()) {
      Waiter front = queue.front();
      if (front == null || (!queue.equals(common) && isHeldByUpstream(front))) {
        queue.served = Math.max(queue.served, clock);
      } else {
        free.add(queue);
      }
    }
    free.sort(Comparator.comparingLong(queue -> queue.served));
    return free;
  }

  private void keepRoomForFronts() {
    if (!ledger.limits().deployments().isEmpty()) {
      providers.keepRoomFor(fronts().sorted(Waiter.BY_ARRIVAL).map(front -> front.claim).toList());
      // Room that has just been kept may hold the common front.
      setAside();
    }
  }

  private void setAside() {
    for (Waiter front = common.front(); front != null; front = common.front()) {
      Backlog backlog = backlogOf(front);
      if (backlog.aside == null) {
        if (!isHeldByUpstream(front)) {
          return;
        }
        backlog.aside = new FairQueue(ledger);
        backlog.aside.served = clock;
        held.add(backlog);
      }
      common.remove(front);
      backlog.aside.add(front);
    }
  }

  private boolean isHeldByUpstream(Waiter waiter) {
    long wait = providers.upstreamDelay(waiter.claim);
    delay = wait > 0 ? Math.min(delay, wait) : delay;
    return wait > 0 || !backlogOf(waiter).attempts.isEmpty();
  }

  /** Returns the waiters that may be holding up {@code waiter}, in whichever queue. */
  Stream<Waiter> headsBefore(Waiter waiter) {
    FairQueue own = waiter.queue;
    return own == null ? Stream.empty() : Stream.concat(own.headsBefore(waiter), fronts());
  }

  /** Returns the limit that a waiter lacks, and takes its wait into {@link #delay}. */
  @Nullable Obstacle check(Waiter waiter) {
    Obstacle obstacle = ledger.check(waiter.claim);
    delay = Math.min(delay, providers.delay(waiter.claim, obstacle));
    return obstacle;
  }

  /** Returns how soon time alone could change what {@link #next} last answered. */
  long delay() {
    return isEmpty() ? Nanos.FOREVER : delay;
  }

  /** Returns the waiter that a call would be behind, or null if it is its own turn. */
  @Nullable Waiter aheadOf(Contender claim) {
    Backlog own = byUpstream.get(providers.destinationOf(claim));
    Waiter ahead = own == null || own.attempts.isEmpty() ? attemptAhead() : own.attempts.first();
    if (ahead != null || claim.kind() == Kind.ATTEMPT) {
      return ahead;
    }
    ahead = queueOf(claim).front();
    return ahead != null ? ahead : common.front();
  }

  /** Returns what keeps a newcomer from starting: a limit, or the limit of a call ahead of it. */
  @Nullable Obstacle check(Contender claim) {
    Obstacle own = ledger.check(claim);
    if (isEmpty()) {
      return own;
    }
    if (!byUpstream.containsKey(providers.destinationOf(claim))) {
      setAside();
    }
    // An attempt that is paid for takes nothing from those who wait.
    if (own != null || claim.isPrepaid()) {
      return own;
    }
    Waiter ahead = aheadOf(claim);
    if (claim.kind() == Kind.ATTEMPT ? ahead == null : isItsTurn(claim)) {
      return null;
    }
    return Objects.requireNonNullElse(
        ahead == null ? null : ledger.check(ahead.claim), Obstacle.SLOTS);
  }

  /**
   * Lining a call up for a moment keeps the order written once, for newcomers and waiters alike.
   */
  private boolean isItsTurn(Contender claim) {
    var trial = new Waiter(claim);
    add(trial);
    boolean goes = trial.equals(next());
    remove(trial, false);
    return goes;
  }

  /** Returns the waiter that gives its place in a full queue to {@code newcomer}, if any. */
  @Nullable Waiter displacedBy(Contender newcomer) {
    FairQueue own = queueOf(newcomer);
    FairQueue fullest = Collections.max(queues(), Comparator.comparingInt(FairQueue::places));
    return fullest.places() > own.places() + 1
        ? fullest.displacedBy(null)
        : own.displacedBy(newcomer);
  }

  /** Notes that the claim's tenant holds less than it did. */
  void freed(Claim claim) {
    queues().forEach(queue -> queue.freed(claim));
  }

  void limitsChanged() {
    queues().forEach(FairQueue::limitsChanged);
  }

  private Stream<Waiter> fronts() {
    return queues().stream().map(FairQueue::front).filter(Objects::nonNull);
  }

  private List<FairQueue> queues() {
    List<FairQueue> all = new ArrayList<>(1 + held.size());
    all.add(common);
    for (Backlog backlog : held) {
      if (backlog.aside != null) {
        all.add(backlog.aside);
      }
    }
    return all;
  }

  FairQueue queueOf(Contender claim) {
    Backlog own = held.isEmpty() ? null : byUpstream.get(providers.destinationOf(claim));
    return own != null && own.aside != null ? own.aside : common;
  }

  private Backlog backlogOf(Waiter waiter) {
    return Objects.requireNonNull(byUpstream.get(providers.destinationOf(waiter.claim)));
  }
}
