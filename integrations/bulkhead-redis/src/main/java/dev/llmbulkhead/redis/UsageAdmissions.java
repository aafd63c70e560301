package dev.llmbulkhead.redis;

import dev.llmbulkhead.redis.LastHeard.Portion;
import dev.llmbulkhead.redis.StoredAccount.OwnLimits;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Statement;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Answers demands: through the server, or by the outage policy while it is lost. */
final class UsageAdmissions {
  private static final int DENIED = 1;
  private static final int GUESSED_WRONG = 2;

  private final Settings settings;
  private final Guard guard;
  private final UsageHoldings holdings;
  private final UsageSession session;
  private final LastHeard lastHeard = new LastHeard();

  UsageAdmissions(Settings settings, Guard guard, UsageHoldings holdings, UsageSession session) {
    this.settings = settings;
    this.guard = guard;
    this.holdings = holdings;
    this.session = session;
  }

  CompletionStage<Answer> hold(Demand demand) {
    var answer = new CompletableFuture<Answer>();
    guard.run(() -> session.ask(new Ask(demand, lastHeard.ownLimits(demand.tenant()), answer)));
    return answer;
  }

  private final class Ask implements UsageExchange.Question {
    private final Demand demand;
    private final long now;
    private final OwnLimits guess;
    private final List<Draw> draws;
    private final CompletableFuture<Answer> answer;
    private boolean cutOff;

    Ask(Demand demand, OwnLimits guess, CompletableFuture<Answer> answer) {
      this.demand = demand;
      this.now = demand.now();
      this.guess = guess;
      this.draws = demand.draws(guess.limits());
      this.answer = answer;
    }

    @Override
    public List<Account> accounts() {
      return draws.stream().map(Draw::account).toList();
    }

    @Override
    public void write(UsageExchange exchange) {
      exchange.ask(demand, guess, draws);
    }

    @Override
    public void read(ByteBuffer reply) {
      try {
        int verdict = reply.get();
        if (verdict == GUESSED_WRONG) {
          guessAgain(OwnLimits.read(reply));
        } else {
          readDraws(verdict != DENIED, reply);
        }
      } catch (RuntimeException unreadable) {
        guard.defer(() -> answer.completeExceptionally(unreadable));
      }
    }

    private void guessAgain(OwnLimits own) {
      lastHeard.heard(demand.tenant(), own);
      if (!cutOff) {
        session.askAgain(new Ask(demand, own, answer));
      }
    }

    private void readDraws(boolean granted, ByteBuffer reply) {
      boolean takes = granted && !demand.isTrial();
      var given = new ArrayList<Draw>(draws.size());
      Map<Account, Statement> lacking = granted ? Map.of() : new HashMap<>();
      for (Draw draw : draws) {
        long lapsesAt = (long) reply.getDouble();
        given.add(new Draw(draw.account(), draw.counter(), draw.limit(), lapsesAt, draw.most()));
        double taken = reply.getDouble();
        // A late reply knows nothing of what this replica has let through since.
        if (!cutOff) {
          lastHeard.heard(given.getLast(), taken + (takes ? (double) draw.most() : 0));
        }
        if (reply.get() == 0) {
          lacking.put(draw.account(), StoredAccount.read(Packer.part(reply), now));
        }
      }
      if (takes) {
        given.forEach(holdings::granted);
      }
      if (!cutOff) {
        give(granted ? new Held(given, now, List.of()) : new Answer.Denial(given, lacking));
      } else if (takes) {
        given.forEach(draw -> holdings.change(draw, now, -draw.hold(), -draw.spend()));
      }
    }

    @Override
    public void cutOff(RuntimeException cause) {
      cutOff = true;
      List<Portion> portions = portions();
      if (portions == null) {
        guard.defer(() -> answer.completeExceptionally(cause));
        return;
      }
      for (int i = 0; i < draws.size() && !demand.isTrial(); i++) {
        Draw draw = draws.get(i);
        portions.get(i).take(draw.most());
        holdings.change(draw, now, draw.hold(), draw.spend());
      }
      give(new Held(draws, now, portions));
    }

    /** Returns this replica's share for each draw, or null unless all fit theirs. */
    private @Nullable List<Portion> portions() {
      if (session.isClosed() || settings.policy() == OutagePolicy.REFUSE_ALL) {
        return null;
      }
      int shares = settings.policy() == OutagePolicy.SHARE ? settings.assumedReplicas() : 1;
      var portions = new ArrayList<Portion>();
      for (Draw draw : draws) {
        Portion portion = lastHeard.portionFor(draw, now, shares);
        if (portion == null) {
          return null;
        }
        portions.add(portion);
      }
      return portions;
    }

    private void give(Answer given) {
      guard.defer(
          () -> {
            if (!answer.complete(given) && given instanceof Held held && !demand.isTrial()) {
              held.settle(unit -> 0);
            }
          });
    }
  }

  private final class Held implements Answer.Hold {
    private final List<Draw> draws;
    private final long drawnAt;

    /** One for each draw if it was granted in an outage; else empty. */
    private final List<Portion> portions;

    private boolean settled;

    Held(List<Draw> draws, long drawnAt, List<Portion> portions) {
      this.draws = draws;
      this.drawnAt = drawnAt;
      this.portions = portions;
    }

    @Override
    public List<Draw> draws() {
      return draws;
    }

    @Override
    public void settle(ToLongFunction<Unit> cost) {
      long[] costs = new long[draws.size()];
      Arrays.setAll(costs, i -> cost.applyAsLong(draws.get(i).counter().unit()));
      guard.run(
          () -> {
            for (int i = 0; i < costs.length && !settled; i++) {
              Draw draw = draws.get(i);
              holdings.change(draw, drawnAt, -draw.hold(), costs[i] - draw.spend());
              if (!portions.isEmpty()) {
                portions.get(i).take(costs[i] - draw.most());
              }
            }
            settled = true;
            session.reportSoon();
          });
    }
  }
}
