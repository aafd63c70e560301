package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Rejection.Shortfall;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.quota.Charge;
import dev.llmbulkhead.core.quota.QuotaLedger;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides whether a claim fits the limits, and books what claims hold. */
public final class Ledger {
  private final boolean budgeted;
  private final boolean classed;
  private final List<ClassAccount> accounts;
  private final String model;
  private final TimeSource time;
  private Limits limits;

  // Null until there is a rate to keep or learn. Volatile for needsReservations alone.
  private volatile @Nullable QuotaLedger quota;

  // The limits again, unboxed for the hot path.
  private int maxConcurrent;
  private long budget;
  private long normalCeiling;
  private long slotFloors;
  private long tokenFloors;

  private int slots;
  private long tokens;
  private int slotsAboveFloors;
  private long tokensAboveFloors;

  public Ledger(Limits limits, String model, TimeSource time) {
    this.model = model;
    this.limits = limits;
    this.time = time;
    budgeted = limits.tokenBudget().isPresent();
    classed = !limits.classes().isEmpty();
    var opened = new ArrayList<ClassAccount>();
    limits
        .classes()
        .keySet()
        .forEach(name -> opened.add(new ClassAccount(name, opened.size(), budgeted)));
    accounts = classed ? List.copyOf(opened) : List.of(new ClassAccount(null, 0, budgeted));
    quota = limits.quota().isPresent() ? newQuotaLedger() : null;
    copyLimits();
  }

  /** Swaps in limits that have the same features and classes. What is held stays held. */
  public void apply(Limits next) {
    QuotaLedger rates = quota;
    if (rates != null) {
      rates.reconfigure(next.quota().orElse(null), next.maxConcurrent());
    }
    limits = next;
    copyLimits();
  }

  private void copyLimits() {
    maxConcurrent = limits.maxConcurrent();
    budget = limits.tokenBudget().orElse(0);
    normalCeiling = Math.max(0, budget - limits.highPriorityReserve());
    slotFloors = 0;
    tokenFloors = 0;
    slotsAboveFloors = 0;
    tokensAboveFloors = 0;
    if (classed) {
      for (ClassAccount account : accounts) {
        account.apply(Objects.requireNonNull(limits.classes().get(account.name())));
        slotFloors += account.slotFloor;
        tokenFloors += account.tokenFloor;
        slotsAboveFloors += account.slotsAboveFloor();
        tokensAboveFloors += account.tokensAboveFloor();
      }
    }
  }

  /** Returns the first limit that keeps {@code claim} from starting now, or null if it may. */
  public @Nullable Obstacle check(Claim claim) {
    QuotaLedger rates = quota;
    if (claim.quotaOnly) {
      return rates != null && rates.delay(charged(claim, rates)) > 0 ? Obstacle.QUOTA : null;
    }
    if (budgeted
        && tokens + claim.tokens > ceiling(claim)
        && !(claim.account.fitsTokenFloor(claim.tokens) && tokens + claim.tokens <= budget)) {
      return Obstacle.TOKENS;
    }
    if (classed) {
      Obstacle obstacle = checkClass(claim);
      if (obstacle != null) {
        return obstacle;
      }
    }
    if (rates != null && rates.delay(charged(claim, rates)) > 0) {
      return Obstacle.QUOTA;
    }
    return hasFreeSlot() ? null : Obstacle.SLOTS;
  }

  private @Nullable Obstacle checkClass(Claim claim) {
    ClassAccount account = claim.account;
    Obstacle own = account.checkCeilings(claim);
    if (own == null) {
      own = account.checkTenant(claim);
    }
    if (own != null) {
      return own;
    }
    if (slotFloors > 0 && !account.hasFloorSlot() && slotsAboveFloors >= borrowableSlots()) {
      return Obstacle.PROTECTED_SLOTS;
    }
    if (tokenFloors > 0) {
      long borrowed = account.tokensBeyondFloor(claim.tokens);
      if (borrowed > 0 && tokensAboveFloors + borrowed > borrowableTokens(ceiling(claim))) {
        return Obstacle.PROTECTED_TOKENS;
      }
    }
    return null;
  }

  /**
   * Returns the limit that {@code claim} would not fit even if nothing were held, or null. A limit
   * of 0 is a pause, not such a limit.
   */
  public @Nullable Obstacle checkWhenIdle(Claim claim) {
    ClassAccount account = claim.account;
    long need = claim.tokens;
    boolean borrows = budget > 0 && need > account.tokenFloor;
    if (borrows && need > ceiling(claim)) {
      return Obstacle.TOKENS;
    }
    if (account.tokenCeiling > 0 && need > account.tokenCeiling) {
      return Obstacle.CLASS_TOKENS;
    }
    if (account.tenantTokens > 0 && need > account.tenantTokens) {
      return Obstacle.TENANT_TOKENS;
    }
    if (!claim.quotaOnly
        && maxConcurrent > 0
        && account.slotFloor == 0
        && slotFloors == maxConcurrent
        && account.slotCeiling > 0) {
      return Obstacle.PROTECTED_SLOTS;
    }
    if (borrows && need > tokensWhenIdle(claim)) {
      return Obstacle.PROTECTED_TOKENS;
    }
    QuotaLedger rates = quota;
    return rates != null && rates.neverFits(charged(claim, rates)) ? Obstacle.QUOTA : null;
  }

  /** Returns the most tokens that {@code claim} could get while others use only their floors. */
  public long tokensWhenIdle(Claim claim) {
    return claim.account.tokenFloor + borrowableTokens(ceiling(claim));
  }

  /** Returns whether {@code claim} could start while other calls fill its class's token floor. */
  public boolean fitsAboveOwnFloor(Claim claim) {
    return claim.tokens <= borrowableTokens(ceiling(claim))
        && claim.tokens <= claim.account.tokenCeiling - claim.account.tokenFloor;
  }

  /** Books a claim that {@link #check} has just passed. */
  public void take(Claim claim) {
    QuotaLedger rates = quota;
    if (rates != null) {
      claim.charge = rates.take(charged(claim, rates));
    }
    if (claim.quotaOnly) {
      return;
    }
    if (classed) {
      claim.borrowedSlot = !claim.account.hasFloorSlot();
      claim.borrowedTokens = claim.account.tokensBeyondFloor(claim.tokens);
      claim.account.openTenant(claim);
    }
    claim.holdsSlot = true;
    book(claim, 1, claim.tokens);
  }

  /** Changes a running claim's hold, past the limits if need be. */
  public void resize(Claim claim, long hold) {
    long change = hold - claim.tokens;
    Tally tally = claim.account.tally();
    tally.overrun += Math.max(0, change);
    tally.refunded += Math.max(0, -change);
    claim.tokens = hold;
    book(claim, 0, change);
  }

  /** Takes back a borrowed slot early, and returns whether there was one. */
  public boolean abandonSlot(Claim claim, AbandonCause cause) {
    if (!claim.borrowedSlot || !claim.holdsSlot) {
      return false;
    }
    claim.holdsSlot = false;
    book(claim, -1, 0);
    claim.account.tally().abandoned(cause);
    return true;
  }

  /** Takes back a claim's slot and tokens. */
  public void release(Claim claim) {
    book(claim, claim.holdsSlot ? -1 : 0, -claim.tokens);
    claim.holdsSlot = false;
    claim.tokens = 0;
    claim.account.closeTenant(claim);
  }

  /** Undoes {@link #take}, so that the claim has spent nothing and can ask again. */
  public void undo(Claim claim) {
    long need = claim.tokens;
    undoCharge(claim);
    release(claim);
    claim.tokens = need;
    claim.tenantAccount = null;
    claim.borrowedSlot = false;
    claim.borrowedTokens = 0;
  }

  private void book(Claim claim, int slotChange, long tokenChange) {
    slots += slotChange;
    tokens += tokenChange;
    if (classed) {
      ClassAccount account = claim.account;
      slotsAboveFloors -= account.slotsAboveFloor();
      tokensAboveFloors -= account.tokensAboveFloor();
      account.slots += slotChange;
      account.tokens += tokenChange;
      slotsAboveFloors += account.slotsAboveFloor();
      tokensAboveFloors += account.tokensAboveFloor();
      TenantAccount tenant = claim.tenantAccount;
      if (tenant != null) {
        tenant.slots += slotChange;
        tenant.tokens += tokenChange;
        account.namedSlots += slotChange;
        account.namedTokens += tokenChange;
      }
    }
  }

  /** Settles a claim's quota charge against what it used. */
  public void settle(
      Claim claim, long input, long output, long cacheRead, long cacheWrite, boolean complete) {
    Charge charge = claim.charge;
    if (charge != null) {
      quota().settle(charge, input, output, cacheRead, cacheWrite, complete);
    }
  }

  /** Gives back the quota charge of a call that was never sent. */
  public void undoCharge(Claim claim) {
    Charge charge = claim.charge;
    if (charge != null) {
      claim.charge = null;
      quota().undo(charge);
    }
  }

  /** Takes in feedback, and returns whether it lowered the size of call that can ever fit. */
  public boolean feedback(Claim claim, Feedback feedback) {
    return quota().feedback(claim.charge, feedback, slots);
  }

  /** Returns the quota's ledger, starting one that learns if there is none. */
  public QuotaLedger quota() {
    QuotaLedger rates = quota;
    if (rates == null) {
      rates = newQuotaLedger();
      quota = rates;
    }
    return rates;
  }

  private QuotaLedger newQuotaLedger() {
    return new QuotaLedger(limits.quota().orElse(null), limits.maxConcurrent(), model, time);
  }

  public boolean hasQuota() {
    return quota != null;
  }

  /** Returns the part of a reservation that the provider counts. */
  private static Reservation charged(Claim claim, QuotaLedger rates) {
    return rates.ignoresMissingCap() && claim.hasDefaultCap()
        ? Reservation.of(claim.reserved().input(), 0)
        : claim.reserved();
  }

  /** Returns the nanoseconds until the quota allows {@code claim}. */
  public long quotaDelay(Claim claim) {
    return quota().delay(charged(claim, quota()));
  }

  /** Returns the rate that would hold {@code claim} back the longest, if any would. */
  public Optional<Shortfall> shortfall(Claim claim) {
    return hasQuota() ? quota().shortfall(charged(claim, quota())) : Optional.empty();
  }

  /** Returns how long the quota is sure to hold {@code claim} back. */
  public long leastQuotaDelay(Claim claim) {
    return quota().leastDelay(charged(claim, quota()));
  }

  /** Returns the nanoseconds until the quota allows {@code claim} and still {@code ahead} of it. */
  public long quotaDelay(Claim ahead, Claim claim) {
    QuotaLedger rates = quota;
    return rates == null ? 0 : rates.delayBeside(charged(ahead, rates), charged(claim, rates));
  }

  /** Returns whether a limit here counts tokens. This alone may be called without the lock. */
  public boolean needsReservations() {
    return budgeted || quota != null;
  }

  public boolean hasFreeSlot() {
    return slots < slotLimit();
  }

  /** Returns whether a floor or the reserve keeps capacity for some calls. */
  public boolean protectsCapacity() {
    return slotFloors > 0 || tokenFloors > 0 || hasReserve();
  }

  public boolean hasReserve() {
    return normalCeiling < budget;
  }

  private int slotLimit() {
    QuotaLedger rates = quota;
    return rates == null ? maxConcurrent : Math.min(maxConcurrent, rates.slotCap());
  }

  private long ceiling(Claim claim) {
    return claim.high ? budget : normalCeiling;
  }

  private int borrowableSlots() {
    return (int) Math.max(0, maxConcurrent - slotFloors);
  }

  private long borrowableTokens(long ceiling) {
    return Math.max(0, ceiling - tokenFloors);
  }

  /** Returns the capacity as {@code claim} meets it. */
  public Capacity capacity(Claim claim, int pending) {
    return new Snapshots.Capacity(
        slots,
        slotLimit(),
        pending,
        limits.maxQueue(),
        budgeted
            ? Optional.of(new Snapshots.Tokens(budget, tokens, ceiling(claim), claim.tokens))
            : Optional.empty(),
        remainder(ceiling(claim)),
        claim.account.use());
  }

  /** Returns what lies above the floors, out of the whole budget. */
  public Optional<Capacity.Remainder> remainder() {
    return remainder(budget);
  }

  private Optional<Capacity.Remainder> remainder(long ceiling) {
    return classed
        ? Optional.of(
            new Snapshots.Remainder(
                borrowableSlots(), slotsAboveFloors, borrowableTokens(ceiling), tokensAboveFloors))
        : Optional.empty();
  }

  /** Returns the totals over all classes. */
  public Tally tally() {
    var sum = new Tally();
    accounts.forEach(account -> sum.add(account.tally()));
    return sum;
  }

  public List<ClassAccount> accounts() {
    return accounts;
  }

  public Limits limits() {
    return limits;
  }

  public boolean isBudgeted() {
    return budgeted;
  }

  public int slotsInUse() {
    return slots;
  }

  public long tokensHeld() {
    return tokens;
  }
}
