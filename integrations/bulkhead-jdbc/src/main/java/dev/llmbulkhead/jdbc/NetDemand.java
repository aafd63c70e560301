package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A demand whose limits are lowered by what other replicas hold, which is how the store in memory
 * comes to respect their holds.
 */
record NetDemand(Demand demand, Views views) implements Demand {
  @Override
  public long now() {
    return demand.now();
  }

  @Override
  public Account tenant() {
    return demand.tenant();
  }

  @Override
  public @Nullable String plan() {
    return demand.plan();
  }

  @Override
  public boolean isTrial() {
    return demand.isTrial();
  }

  @Override
  public List<Draw> draws(Map<Counter, Long> ownLimits) {
    return shifted(demand.draws(ownLimits), -1);
  }

  /** Returns a denial of this demand with the real limits, and with all replicas' holds. */
  Answer.Denial restored(Answer.Denial denial) {
    var statements = new HashMap<Account, Statement>();
    denial
        .draws()
        .forEach(
            draw ->
                statements.computeIfAbsent(
                    draw.account(), account -> views.statement(account, now())));
    return new Answer.Denial(shifted(denial.draws(), 1), statements);
  }

  private List<Draw> shifted(List<Draw> draws, int sign) {
    return draws.stream()
        .map(
            draw -> {
              long held = views.heldElsewhere(draw.account()).getOrDefault(draw.counter(), 0L);
              return new Draw(
                  draw.account(),
                  draw.counter(),
                  draw.limit() + sign * held,
                  draw.lapsesAt(),
                  draw.most());
            })
        .toList();
  }
}
