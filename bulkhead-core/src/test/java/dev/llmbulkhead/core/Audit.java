package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.CONCURRENCY_LIMIT;
import static dev.llmbulkhead.RejectReason.QUEUE_LIMIT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.core.ReferenceLedger.Entry;
import dev.llmbulkhead.core.ReferenceLedger.Refusal;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Allowances;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Drives a bulkhead step by step, and holds each verdict and total against the reference ledger.
 */
final class Audit {
  /** Figures are multiples of this, so that they often meet a limit exactly. */
  private static final int UNIT = 10;

  private static final List<String> CLASSES = List.of("a", "b", "c");
  private static final List<String> TENANTS = List.of("", "x", "y");

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead;
  private final boolean fair;
  private final Map<Entry, CompletableFuture<Admission>> waiting = new LinkedHashMap<>();
  private final Map<Entry, Permit> running = new LinkedHashMap<>();
  private final Map<Entry, Admission> verdicts = new LinkedHashMap<>();
  private final Map<String, Long> totals = new HashMap<>();

  enum Action {
    ACQUIRE,
    RELEASE,
    ABANDON,
    CANCEL,
    WAIT,
    REPORT,
    CHANGE_LIMITS
  }

  Audit(long seed, boolean fair, boolean routed) {
    var random = new SplittableRandom(seed);
    Limits limits =
        randomLimits(
            random,
            0,
            CLASSES.subList(0, random.nextInt(4)),
            routed ? Fixtures.SPILLING : Map.of());
    BulkheadBuilder builder =
        Fixtures.builder(limits.maxConcurrent(), time)
            .tokenBudget(limits.tokenBudget().orElseThrow())
            .highPriorityReserve(limits.highPriorityReserve())
            .queueTimeout(SECOND.multipliedBy(4));
    limits.classes().forEach(builder::admissionClass);
    limits.deployments().forEach(builder::deployment);
    // With deployments, any queue is a fair one.
    this.fair = fair || routed;
    this.bulkhead =
        (fair ? builder.fairQueue(limits.maxQueue()) : builder.maxQueue(limits.maxQueue())).build();
  }

  private static Limits randomLimits(
      SplittableRandom random,
      long revision,
      List<String> names,
      Map<String, Deployment> deployments) {
    var classes = new LinkedHashMap<String, ClassLimits>();
    int slots = random.nextInt(3);
    long budget = UNIT * random.nextLong(30);
    for (String name : names) {
      int slotFloor = random.nextInt(3) / 2;
      long tokenFloor = random.nextBoolean() ? 0 : UNIT * random.nextLong(8);
      ClassLimits own =
          ClassLimits.none()
              .withSlotFloor(slotFloor)
              .withTokenFloor(tokenFloor)
              .withWeight(random.nextInt(1, 4));
      own = random.nextInt(4) == 0 ? own.withSlotCeiling(random.nextInt(1, 3)) : own;
      own =
          random.nextInt(4) == 0
              ? own.withTokenCeiling(tokenFloor + UNIT * random.nextLong(1, 9))
              : own;
      own = random.nextInt(4) == 0 ? own.withTenantSlots(random.nextInt(1, 3)) : own;
      own = random.nextInt(4) == 0 ? own.withTenantTokens(UNIT * random.nextLong(1, 12)) : own;
      classes.put(name, own);
      slots += slotFloor + random.nextInt(2);
      budget += tokenFloor;
    }
    budget = Math.max(UNIT, budget);
    long reserve = random.nextBoolean() ? 0 : UNIT * random.nextLong(budget / UNIT);
    return new Snapshots.Limits(
        revision,
        Math.max(1, slots),
        random.nextInt(6),
        OptionalLong.of(budget),
        reserve,
        classes,
        Optional.empty(),
        Allowances.none(),
        deployments);
  }

  void play(Action action, long seed) {
    var random = new SplittableRandom(seed);
    switch (action) {
      case ACQUIRE -> acquire(random);
      case RELEASE -> pick(running, random).ifPresent(this::release);
      case ABANDON -> pick(running, random).ifPresent(this::abandon);
      case REPORT -> pick(running, random).ifPresent(call -> report(call, random));
      case CANCEL -> pick(waiting, random).ifPresent(this::cancel);
      case WAIT -> time.advance(SECOND);
      case CHANGE_LIMITS ->
          bulkhead.applyLimits(
              randomLimits(
                  random,
                  bulkhead.limits().revision() + 1,
                  List.copyOf(bulkhead.limits().classes().keySet()),
                  bulkhead.limits().deployments()));
    }
    settle();
  }

  private static Optional<Entry> pick(Map<Entry, ?> calls, SplittableRandom random) {
    return calls.keySet().stream().skip(random.nextInt(Math.max(1, calls.size()))).findFirst();
  }

  private void acquire(SplittableRandom random) {
    int classes = bulkhead.limits().classes().size();
    long input = UNIT * random.nextLong(6);
    long output = UNIT * random.nextLong(5);
    var call =
        new Entry(
            classes == 0 ? "" : CLASSES.get(random.nextInt(classes)),
            TENANTS.get(random.nextInt(TENANTS.size())),
            random.nextInt(4) == 0,
            input + output);
    CallOptions options =
        reserving(input, output).withPriority(call.high ? Priority.HIGH : Priority.NORMAL);
    options = classes == 0 ? options : options.withClass(call.admissionClass);
    options = call.tenant.isEmpty() ? options : options.withTenant(call.tenant);

    Preview preview = bulkhead.wouldAdmit(REQUEST, options);
    CompletableFuture<Admission> future = bulkhead.acquireAsync(REQUEST, options);

    Admission immediate = future.getNow(null);
    assertThat(preview.outcome() == Preview.Outcome.ADMITTED)
        .isEqualTo(immediate instanceof Permit);
    assertThat(preview.rejection().orElse(null))
        .isEqualTo(immediate instanceof Rejection ? immediate : null);
    if (!fair) {
      checkArrival(call, immediate);
    }
    waiting.put(call, future);
    var _ = future.thenAccept(verdict -> verdicts.put(call, verdict));
  }

  /** The default queue is simple enough to predict in full. A waiter has no verdict yet. */
  private void checkArrival(Entry call, Admission verdict) {
    ReferenceLedger ledger = ledger();
    int maxQueue = ledger.limits().maxQueue();
    Optional<Refusal> expected = ledger.refusal(call);
    if (expected.isEmpty() && !ledger.hasFreeSlot() && waiting.size() >= maxQueue) {
      expected =
          Optional.of(
              new Refusal(maxQueue == 0 ? CONCURRENCY_LIMIT : QUEUE_LIMIT, Constraint.GLOBAL));
    }
    assertThat(refusalOf(verdict)).isEqualTo(expected);
    assertThat(verdict instanceof Permit).isEqualTo(expected.isEmpty() && ledger.hasFreeSlot());
  }

  private static Optional<Refusal> refusalOf(Admission verdict) {
    return verdict instanceof Rejection no
        ? no.constraint().map(constraint -> new Refusal(no.reason(), constraint))
        : Optional.empty();
  }

  private void release(Entry call) {
    long refunded = running.remove(call).release(TokenUsage.of(UNIT, UNIT));
    assertThat(refunded).isEqualTo(Math.max(0, call.tokens - 2 * UNIT));
    count("released", 1);
    count("consumed", 2 * UNIT);
    count("refunded", refunded);
  }

  private void abandon(Entry call) {
    Permit permit = running.get(call);
    boolean expected = call.holdsSlot && permit.borrowedSlot();
    assertThat(permit.abandonBorrowedConcurrency()).isEqualTo(expected);
    call.holdsSlot &= !expected;
    count("abandoned", expected ? 1 : 0);
  }

  private void report(Entry call, SplittableRandom random) {
    Permit permit = running.get(call);
    TokenUsage usage = TokenUsage.of(UNIT * random.nextLong(8), UNIT * random.nextLong(8));
    UsageReport report =
        random.nextBoolean() ? permit.reportUsage(usage) : permit.reportProgress(usage, 0, UNIT);
    count(
        report.held() > call.tokens ? "overrun" : "refunded",
        Math.abs(report.held() - call.tokens));
    call.tokens = report.held();
  }

  private void cancel(Entry call) {
    waiting.remove(call).cancel(false);
    count("rejected", 1);
  }

  /** Takes the verdicts of the last step in the order that they were given. */
  private void settle() {
    time.runDue();
    verdicts.forEach(
        (call, verdict) -> {
          switch (verdict) {
            case Permit permit -> checkGrant(call, permit);
            case Rejection rejection -> checkRefusal(call, rejection);
          }
          waiting.remove(call);
        });
    verdicts.clear();
    checkTotals();
  }

  private void checkGrant(Entry call, Permit permit) {
    ReferenceLedger ledger = ledger();
    assertThat(ledger.refusal(call)).as("a limit that a grant passed").isEmpty();
    assertThat(ledger.hasFreeSlot()).as("a slot for a grant").isTrue();
    assertThat(permit.borrowedSlot()).isEqualTo(ledger.borrowsSlot(call));
    assertThat(permit.borrowedTokens()).isEqualTo(ledger.borrowedTokens(call));
    Predicate<Entry> inLine =
        other -> !fair || (other.sharesTenant(call) && other.high == call.high);
    assertThat(waiting.keySet().stream().filter(inLine).findFirst())
        .as("the first in line")
        .containsSame(call);
    running.put(call, permit);
    count("admitted", 1);
    count("reserved", call.tokens);
    count("borrowers", permit.borrowedSlot() || permit.borrowedTokens() > 0 ? 1 : 0);
    count("borrowed", permit.borrowedTokens());
  }

  private void checkRefusal(Entry call, Rejection rejection) {
    count("rejected", 1);
    if (rejection.reason() == BUDGET_LIMIT || rejection.reason() == CONCURRENCY_LIMIT) {
      assertThat(rejection.neverFits()).isEqualTo(neverFits(call));
      if (!fair
          && !refusalOf(rejection)
              .equals(Optional.of(new Refusal(CONCURRENCY_LIMIT, Constraint.GLOBAL)))) {
        assertThat(refusalOf(rejection)).isEqualTo(ledger().refusal(call));
      }
    }
  }

  private boolean neverFits(Entry call) {
    return new ReferenceLedger(bulkhead.limits(), List.of()).refusal(call).isPresent();
  }

  private void checkTotals() {
    ReferenceLedger ledger = ledger();
    BulkheadStats stats = bulkhead.stats();
    assertThat(stats.inFlight()).isEqualTo(running.size());
    assertThat(stats.pending()).isEqualTo(waiting.size());
    assertThat(stats.slotsInUse()).isEqualTo(ledger.slots(_ -> true));
    assertThat(stats.inFlightTokens()).isEqualTo(ledger.tokens(_ -> true));
    stats.classes().forEach((name, each) -> checkClass(name, each, ledger));
    stats
        .remainder()
        .ifPresent(
            rest -> {
              assertThat(rest.slotsInUse()).isEqualTo(ledger.slotsAboveFloors());
              assertThat(rest.tokensHeld()).isEqualTo(ledger.tokensAboveFloors());
            });
    Counters counters = stats.counters();
    Map.of(
            "admitted", counters.admitted(),
            "released", counters.released(),
            "rejected", counters.rejected(),
            "abandoned", counters.abandoned(AbandonCause.MANUAL),
            "borrowers", counters.borrowedAdmissions(),
            "borrowed", counters.borrowedTokens(),
            "reserved", counters.reservedTokens(),
            "consumed", counters.consumedTokens(),
            "overrun", counters.overrunTokens(),
            "refunded", counters.refundedTokens())
        .forEach(
            (name, total) -> assertThat(total).as(name).isEqualTo(totals.getOrDefault(name, 0L)));
    if (fair) {
      assertThat(waiting.keySet()).as("waiters that can never fit").noneMatch(this::neverFits);
      assertThat(running.isEmpty() && !waiting.isEmpty())
          .as("waiters while nothing runs")
          .isFalse();
    } else {
      assertThat(ledger.hasFreeSlot() && !waiting.isEmpty())
          .as("waiters beside a free slot")
          .isFalse();
    }
  }

  private void checkClass(String name, BulkheadStats.ClassStats stats, ReferenceLedger ledger) {
    Predicate<Entry> inClass = call -> call.admissionClass.equals(name);
    assertThat(stats.use().slotsInUse()).isEqualTo(ledger.slotsOf(name));
    assertThat(stats.use().tokensHeld()).isEqualTo(ledger.tokensOf(name));
    assertThat(stats.inFlight()).isEqualTo(running.keySet().stream().filter(inClass).count());
    assertThat(stats.pending()).isEqualTo(waiting.keySet().stream().filter(inClass).count());
  }

  /** Asserts that every class can have the rest of its floors now, whatever the others hold. */
  void checkFloorsAreAvailable() {
    for (BulkheadStats.ClassStats each : bulkhead.stats().classes().values()) {
      Capacity.ClassUse use = each.use();
      ClassLimits own = use.limits();
      long unused =
          Math.min(own.tokenFloor() - use.tokensHeld(), own.tenantTokens().orElse(Long.MAX_VALUE));
      if (use.slotsInUse() < own.slotFloor() && unused > 0 && each.pending() == 0) {
        CallOptions options = reserving(unused, 0).withClass(use.name()).withTenant("new");
        assertThat(bulkhead.wouldAdmit(REQUEST, options).outcome())
            .isEqualTo(Preview.Outcome.ADMITTED);
      }
    }
  }

  /** Releases every call, and those that this lets in, and asserts that all is back to zero. */
  void finish() {
    while (!running.isEmpty()) {
      play(Action.RELEASE, 0);
    }
    assertIdle(bulkhead);
    assertThat(time.scheduled()).isZero();
  }

  private ReferenceLedger ledger() {
    return new ReferenceLedger(bulkhead.limits(), List.copyOf(running.keySet()));
  }

  private void count(String total, long amount) {
    totals.merge(total, amount, Long::sum);
  }
}
