package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides whether a claim fits the limits, and books what claims hold. */
public final class Ledger {
  private final boolean budgeted;
  private final boolean classed;
  private final List<ClassAccount> accounts;
  private final Providers providers;
  private Limits limits;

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

  public Ledger(Limits limits, Providers providers) {
    this.limits = limits;
    this.providers = providers;
    budgeted = limits.tokenBudget().isPresent();
    classed = !limits.classes().isEmpty();
    var opened = new ArrayList<ClassAccount>();
    limits
        .classes()
        .keySet()
        .forEach(name -> opened.add(new ClassAccount(name, opened.size(), budgeted)));
    accounts = classed ? List.copyOf(opened) : List.of(new ClassAccount(null, 0, budgeted));

    copyLimits();
  }

  /** Swaps in limits that have the same features and classes. What is held stays held. */
  public void apply(Limits next) {
    providers.apply(next);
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
        slotsAboveFloors += account.slotsAboveFloor(0);
        tokensAboveFloors += account.tokensAboveFloor(0);
      }
    }
  }

  /** Returns the first limit that keeps {@code claim} from starting now, or null if it may. */
  public @Nullable Obstacle check(Claim claim) {
    if (claim.kind() == Kind.ATTEMPT) {
      return providers.check(claim);
    }
    Obstacle obstacle = checkHoldings(claim);
    if (obstacle == null) {
      obstacle = providers.check(claim);
    }
    return obstacle != null || hasFreeSlot() ? obstacle : Obstacle.SLOTS;
  }

  private @Nullable Obstacle checkHoldings(Claim claim) {
    if (budgeted
        && tokens + claim.need > ceiling(claim)
        && !(claim.account.fitsTokenFloor(claim.need) && tokens + claim.need <= budget)) {
      return Obstacle.TOKENS;
    }
    return classed ? checkClass(claim) : null;
  }

  /** Returns a ledger with these limits, in which only {@code running} hold anything. */
  public Ledger holdingOnly(Collection<Claim> running) {
    var other = new Ledger(limits, providers);
    for (Claim claim : running) {
      Claim copy = other.copyOf(claim);
      copy.account.openTenant(copy);
      other.hold(copy, claim.holdsSlot, claim.held);
    }
    return other;
  }

  /** Checks the slots and tokens for a claim of another ledger. */
  public @Nullable Obstacle checkCopyOf(Claim claim) {
    Obstacle obstacle = checkHoldings(copyOf(claim));
    return obstacle != null || hasFreeSlot() ? obstacle : Obstacle.SLOTS;
  }

  private Claim copyOf(Claim claim) {
    var copy =
        new Claim(accounts.get(claim.account.index()), claim.high, claim.tenantName(), Kind.CALL);
    copy.need = claim.need;
    return copy;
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
    long borrowed = account.tokensBeyondFloor(claim.need);
    if (borrowed > 0 && tokensAboveFloors + borrowed > borrowableTokens(ceiling(claim))) {
      return Obstacle.PROTECTED_TOKENS;
    }
    return null;
  }

  /**
   * Returns the limit that {@code claim} would not fit even if nothing were held, or null. A limit
   * of 0 is a pause, not such a limit.
   */
  public @Nullable Obstacle checkWhenIdle(Claim claim) {
    ClassAccount account = claim.account;
    long need = claim.need;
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
    if (claim.kind().holdsCapacity()
        && maxConcurrent > 0
        && account.slotFloor == 0
        && slotFloors == maxConcurrent
        && account.slotCeiling > 0) {
      return Obstacle.PROTECTED_SLOTS;
    }
    if (borrows && need > tokensWhenIdle(claim)) {
      return Obstacle.PROTECTED_TOKENS;
    }
    return providers.checkWhenIdle(claim);
  }

  /** Returns the most tokens that {@code claim} could get while others use only their floors. */
  public long tokensWhenIdle(Claim claim) {
    return claim.account.tokenFloor + borrowableTokens(ceiling(claim));
  }

  /** Returns whether {@code claim} could start while other calls fill its class's token floor. */
  public boolean fitsAboveOwnFloor(Claim claim) {
    return claim.need <= borrowableTokens(ceiling(claim))
        && claim.need <= claim.account.tokenCeiling - claim.account.tokenFloor;
  }

  /** Books a claim that {@link #check} has just passed. */
  public void take(Claim claim) {
    providers.take(claim);
    if (claim.kind().holdsCapacity()) {
      if (classed) {
        claim.borrowedSlot = !claim.account.hasFloorSlot();
        claim.borrowedTokens = claim.account.tokensBeyondFloor(claim.need);
        claim.account.openTenant(claim);
      }
      hold(claim, true, claim.need);
    }
  }

  /** Changes a running claim's hold, past the limits if need be. */
  public void resize(Claim claim, long hold) {
    Tally tally = claim.account.tally();
    tally.overrun += Math.max(0, hold - claim.held);
    tally.refunded += Math.max(0, claim.held - hold);
    hold(claim, claim.holdsSlot, hold);
  }

  /** Takes back a borrowed slot early, and returns whether there was one. */
  public boolean abandonSlot(Claim claim, AbandonCause cause) {
    if (!claim.borrowedSlot || !claim.holdsSlot) {
      return false;
    }
    hold(claim, false, claim.held);
    claim.account.tally().abandoned(cause);
    return true;
  }

  /** Takes back a claim's slot and tokens. */
  public void release(Claim claim) {
    hold(claim, false, 0);
    claim.account.closeTenant(claim);
  }

  /** Undoes {@link #take}, so that the claim has spent nothing and can ask again. */
  public void undo(Claim claim) {
    providers.undo(claim);
    release(claim);
    claim.borrowedSlot = false;
    claim.borrowedTokens = 0;
  }

  /**
   * Sets what a claim holds. Nothing is called once the first figure has changed, so that a stack
   * overflow leaves this either undone or done, and it can be repeated.
   */
  private void hold(Claim claim, boolean slot, long held) {
    int slotChange = (slot ? 1 : 0) - (claim.holdsSlot ? 1 : 0);
    long tokenChange = held - claim.held;
    if (classed) {
      ClassAccount account = claim.account;
      int slotsAbove = account.slotsAboveFloor(slotChange) - account.slotsAboveFloor(0);
      long tokensAbove = account.tokensAboveFloor(tokenChange) - account.tokensAboveFloor(0);
      slotsAboveFloors += slotsAbove;
      tokensAboveFloors += tokensAbove;
      account.slots += slotChange;
      account.tokens += tokenChange;
      TenantAccount tenant = claim.tenantAccount;
      if (tenant != null) {
        tenant.slots += slotChange;
        tenant.tokens += tokenChange;
      }
    }
    slots += slotChange;
    tokens += tokenChange;
    claim.holdsSlot = slot;
    claim.held = held;
  }

  public boolean hasFreeSlot() {
    return slots < maxConcurrent;
  }

  /** Returns whether a floor or the reserve keeps capacity for some calls. */
  public boolean protectsCapacity() {
    return slotFloors > 0 || tokenFloors > 0 || hasReserve();
  }

  public boolean hasReserve() {
    return normalCeiling < budget;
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
        maxConcurrent,
        pending,
        limits.maxQueue(),
        budgeted
            ? Optional.of(new Snapshots.Tokens(budget, tokens, ceiling(claim), claim.need))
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

  /** Returns the admitted calls that have not been released. */
  public int inFlight() {
    return accounts.stream().mapToInt(account -> account.tally().inFlight()).sum();
  }

  public List<ClassAccount> accounts() {
    return accounts;
  }

  public Providers providers() {
    return providers;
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
