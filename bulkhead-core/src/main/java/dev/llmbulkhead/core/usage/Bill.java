package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One call's dealings with the allowances: its worst case, the hold that it has for that, and in
 * the end its cost. The engine's lock guards what changes.
 */
public final class Bill {
  private final Plans plans;
  private Account tenant;
  private @Nullable String className;
  private final Reservation reserved;
  private final Pricing pricing;
  final long openedAt;

  /** Whether the store is to know of it. If not, its cost is only for the listeners. */
  final boolean counted;

  Answer.@Nullable Hold hold;

  /** Whether the provider is known to have turned it away. */
  public boolean unserved;

  /** The elements of its stream that have been read, each of which is about a token. */
  public volatile long elements;

  /** What it has cost in all, once it has been charged. */
  public @Nullable Cost cost;

  /** What its attempts have cost, if it has had any. They are then charged in its place. */
  public @Nullable Cost ofAttempts;

  Bill(
      Plans plans,
      Account tenant,
      @Nullable String className,
      Reservation reserved,
      Pricing pricing,
      long openedAt,
      boolean counted) {
    this.plans = plans;
    this.tenant = tenant;
    this.className = className;
    this.reserved = reserved;
    this.pricing = pricing;
    this.openedAt = openedAt;
    this.counted = counted;
  }

  /** Returns whether it must have a hold before it runs, and has none. */
  public boolean needsHold() {
    return counted && hold == null;
  }

  /** Returns the accounts that it may draw on, the narrowest first. */
  public List<Account> accounts() {
    Account ofClass = plans.of(className).account();
    return ofClass == null ? List.of(tenant, plans.whole) : List.of(tenant, ofClass, plans.whole);
  }

  /** Returns the most that it can use of a unit, if it produces {@code output} at most. */
  long most(Unit unit, long output) {
    return switch (unit) {
      case REQUESTS -> 1;
      case TOKENS -> reserved.input() + output;
      case INPUT_TOKENS -> reserved.input();
      case OUTPUT_TOKENS -> output;
      case MONEY -> pricing.most(reserved.input(), output);
    };
  }

  /** Takes in the model that its reply names. That may run users' code, so never under the lock. */
  public void servedBy(String model) {
    pricing.servedBy(model, openedAt);
  }

  /** Charges this attempt to its call's tenant and class, whichever it names itself. */
  public void chargeTo(Bill call) {
    tenant = call.tenant;
    className = call.className;
  }

  /**
   * Takes over the hold of the call that this is the first attempt of, if that is large enough. Two
   * estimates of one request differ a little, which is not worth asking again.
   */
  public void takeOver(Bill call) {
    Answer.Hold held = call.hold;
    if (held == null) {
      return;
    }
    for (Draw draw : held.draws()) {
      if (most(draw.counter().unit(), reserved.maxOutput()) - draw.most() > draw.most() / 10) {
        return;
      }
    }
    hold = held;
    call.hold = null;
  }

  /** Returns the cost of one request with this usage. The estimate stands in for an input of 0. */
  public Cost costOf(TokenUsage usage, long leastOutput) {
    long input =
        usage.input() > 0
            ? usage.input()
            : Math.clamp(
                usage.cacheRead() + usage.cacheWrite(), reserved.input(), Checks.MAX_TOKENS);
    boolean whole = input == usage.input() && leastOutput <= usage.output();
    return priced(
        1, whole ? usage : Figures.combine(usage, TokenUsage.of(input, leastOutput), Math::max));
  }

  /** Returns the cost of what a call's own usage has beyond that of its attempts. */
  public Cost costBeyond(Cost attempts, TokenUsage own) {
    TokenUsage rest = Figures.combine(own, attempts.tokens(), (a, b) -> Math.max(0, a - b));
    return rest.total() == 0 ? Cost.NOTHING : priced(0, rest);
  }

  private Cost priced(long requests, TokenUsage usage) {
    Price price = pricing.price();
    long picos = price == null ? 0 : Math.min(price.picoCost(usage), Unit.MOST);
    return new Cost(requests, usage, picos, price != null && (requests == 0 || usage.input() > 0));
  }

  /** How a demand is meant. */
  enum Intent {
    HOLD,
    TRY,
    /** To be charged whatever the limits, for a call that has run with no hold. */
    RECORD
  }

  Demand demand(Plans current, long now, Intent intent) {
    return new Ask(this, current, now, intent);
  }

  private record Ask(Bill bill, Plans plans, long now, Intent intent) implements Demand {
    @Override
    public Account tenant() {
      return bill.tenant;
    }

    @Override
    public @Nullable String plan() {
      return bill.className;
    }

    @Override
    public boolean isTrial() {
      return intent == Intent.TRY;
    }

    @Override
    public List<Draw> draws(Map<Counter, Long> ownLimits) {
      Plans.Plan plan = plans.of(bill.className);
      List<Cap> own = plans.ofTenant(bill.tenant.name(), plan, ownLimits);
      var draws = new ArrayList<Draw>(own.size() + plan.total().size() + plans.total.size());
      draw(bill.tenant, own, draws);
      draw(Objects.requireNonNullElse(plan.account(), plans.whole), plan.total(), draws);
      draw(plans.whole, plans.total, draws);
      return draws;
    }

    private void draw(Account account, List<Cap> caps, List<Draw> draws) {
      for (int i = 0; i < caps.size(); i++) {
        Cap cap = caps.get(i);
        long lapsesAt = cap.lapseOf(now);
        draws.add(
            intent == Intent.RECORD
                ? new Draw(account, cap.counter, Unit.MOST, lapsesAt, 0)
                : new Draw(
                    account,
                    cap.counter,
                    cap.amount,
                    lapsesAt,
                    bill.most(cap.counter.unit(), bill.reserved.maxOutput())));
      }
    }
  }
}
