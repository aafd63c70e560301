package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A bulkhead's way to its allowances, prices and usage store. Any thread may use it. */
public final class Billing {
  private static final long REPRICE_MILLIS = 1_000;

  final UsageStore store;
  final WallClock clock;

  /** Whether the user chose the store, so that it may hold limits which were never set here. */
  final boolean chosen;

  private final BulkheadConfig config;
  private final Sweeper sweeper;

  /** The prices of the deployments' models, since none may be looked up under the lock. */
  private final Map<String, Optional<Price>> pricesOfModels = new ConcurrentHashMap<>();

  private volatile long pricedAt;

  volatile Plans plans;
  volatile boolean hasOwnLimits;

  public Billing(BulkheadConfig config, TimeSource time) {
    this.config = config;
    chosen = config.usageStore() != null;
    store = Objects.requireNonNullElseGet(config.usageStore(), MemoryStore::new);
    clock = new WallClock(time);
    sweeper = new Sweeper(store, clock, time);
    plans = plansOf(config.limits());
    prepareFor(config.limits());
  }

  private Plans plansOf(Limits limits) {
    return new Plans(limits, config.usageName(), config.defaultClass());
  }

  /** Looks up the prices that calls will need under these limits. Never under the lock. */
  public void prepareFor(Limits limits) {
    limits
        .deployments()
        .values()
        .forEach(
            each ->
                each.model()
                    .ifPresent(model -> pricesOfModels.put(model, priceOf(model, clock.now()))));
  }

  Optional<Price> priceOf(String model, long now) {
    return prices().of(model, Instant.ofEpochMilli(now));
  }

  Optional<Price> priceOfReply(String model, String served, long now) {
    return prices().ofReply(model, served, Instant.ofEpochMilli(now));
  }

  /** Returns the price of a deployment's model. This may be asked under the lock. */
  @Nullable Price priceOfDeployed(String model) {
    return pricesOfModels.getOrDefault(model, Optional.empty()).orElse(null);
  }

  private Prices prices() {
    return Objects.requireNonNullElseGet(config.prices(), Prices::builtIn);
  }

  public void apply(Limits limits) {
    plans = plansOf(limits);
  }

  /** Returns whether calls are put to the store. */
  public boolean isActive() {
    return chosen || hasOwnLimits || !plans.isEmpty;
  }

  /**
   * Prices a call. That may run users' code, so never under the lock.
   *
   * @param counted false if its cost is only for the listeners
   */
  public Bill open(
      @Nullable String tenant,
      @Nullable String className,
      LlmRequest request,
      String model,
      @Nullable Trip trip,
      Reservation reserved,
      boolean counted) {
    long now = clock.now();
    if (!pricesOfModels.isEmpty() && now / REPRICE_MILLIS != pricedAt / REPRICE_MILLIS) {
      pricedAt = now;
      pricesOfModels.replaceAll((name, old) -> priceOf(name, now));
    }
    return new Bill(
        plans,
        Account.tenant(Objects.requireNonNullElse(tenant, "")),
        className,
        reserved,
        new Pricing(this, request, model, trip, now),
        now,
        counted);
  }

  /** Returns whether the store is in memory, and so may be asked under the lock. */
  public boolean answersAtOnce() {
    return store instanceof MemoryStore;
  }

  /**
   * Puts a call to a store that answers at once.
   *
   * @param fresh whether the bill has only just been opened, which saves a look at the clock
   */
  public Answer decide(Bill bill, boolean trial, boolean fresh) {
    return ((MemoryStore) store).decide(demand(bill, trial, fresh ? bill.openedAt : clock.now()));
  }

  /** Puts a call to any other store, outside the lock. The answer is null if that failed. */
  public void ask(Bill bill, boolean trial, Consumer<@Nullable Answer> onAnswer) {
    var unused =
        send(demand(bill, trial, clock.now()))
            .whenComplete((answer, failure) -> onAnswer.accept(answer));
  }

  private Demand demand(Bill bill, boolean trial, long now) {
    return bill.demand(plans, now, trial ? Bill.Intent.TRY : Bill.Intent.HOLD);
  }

  private CompletionStage<Answer> send(Demand demand) {
    return CompletableFuture.completedStage(demand).thenCompose(store::hold);
  }

  public Shortage shortage(Bill bill, Answer.Denial denial) {
    return Shortage.of(bill, denial, clock.now());
  }

  /** Gives a call the hold that the store has granted it. */
  public void keep(Bill bill, Answer.Hold hold, Executor afterLock) {
    bill.hold = hold;
    sweeper.noteCall(hold, afterLock);
  }

  /**
   * Charges a call and gives back its hold. Returns the draws that this has freed.
   *
   * @param afterLock runs work once the lock is released
   */
  public List<Draw> settle(Bill bill, Cost cost, Executor afterLock) {
    Answer.Hold hold = bill.hold;
    if (hold != null) {
      List<Draw> draws = hold.draws();
      if (answersAtOnce()) {
        hold.settle(cost);
      } else {
        afterLock.execute(() -> hold.settle(cost));
      }
      bill.hold = null;
      return draws;
    }
    if (bill.counted && !cost.equals(Cost.NOTHING)) {
      afterLock.execute(() -> record(bill, cost));
    }
    return List.of();
  }

  /** Charges a call that ran with no hold, as observe mode lets it: its money is really spent. */
  private void record(Bill bill, Cost cost) {
    var unused =
        send(bill.demand(plans, clock.now(), Bill.Intent.RECORD))
            .thenAccept(
                answer -> {
                  if (answer instanceof Answer.Hold hold) {
                    hold.settle(cost);
                    sweeper.noteCall(hold, Runnable::run);
                  }
                });
  }

  /** Checks that limits which are to last have a store that was chosen for that. */
  public void check(Limits limits) {
    LimitRules.checkStore(LimitRules.allowances(limits), chosen);
  }
}
