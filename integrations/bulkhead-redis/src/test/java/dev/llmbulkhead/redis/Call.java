package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;

/** A demand of a test's own, whose worst case is the same on every counter but that of requests. */
record Call(
    long now, Account tenant, String plan, boolean isTrial, long most, Map<Counter, Long> limits)
    implements Demand {
  /** Limits under this scope are the plan's as a whole, and all others the tenant's. */
  static final String OF_CLASS = "class";

  static Call of(long now, String tenant, long most, Counter counter, long limit) {
    return new Call(now, Account.tenant(tenant), "plan", false, most, Map.of(counter, limit));
  }

  @Override
  public List<Draw> draws(Map<Counter, Long> ownLimits) {
    var all = new TreeMap<Counter, Long>(Comparator.comparing(Counter::key));
    all.putAll(limits);
    all.putAll(ownLimits);
    var draws = new ArrayList<Draw>();
    all.forEach(
        (counter, limit) ->
            draws.add(
                new Draw(
                    counter.scope().equals(OF_CLASS) ? Account.admissionClass(plan) : tenant,
                    counter,
                    limit,
                    counter.cycle().lapseOf(now),
                    counter.unit() == Unit.REQUESTS ? 1 : most)));
    return draws;
  }

  Answer askOf(UsageStore store) {
    return done(store.hold(this));
  }

  Answer.Hold takeFrom(UsageStore store) {
    return (Answer.Hold) askOf(store);
  }

  static boolean reaches(UsageStore store) {
    return done(store.read(Account.tenant("?"), 0).handle((_, failure) -> failure == null));
  }

  static <T> T done(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(30, TimeUnit.SECONDS).join();
  }
}
