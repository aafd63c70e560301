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
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers demands: through the server, or by the outage policy while it is lost. */
final class UsageAdmissions {
  private static final int GRANTED = 0;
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

  /** Returns null unless both are of one limit and slice, and their sum can be counted. */
  private static @Nullable Draw sum(Draw a, Draw b) {
    long width = a.counter().cycle().sliceMillis();
    boolean alike =
        a.counter().equals(b.counter())
            && a.account().equals(b.account())
            && a.limit() == b.limit()
            && a.lapsesAt() / width == b.lapsesAt() / width
            && a.most() <= Unit.MOST - b.most();
    long lapsesAt = Math.max(a.lapsesAt(), b.lapsesAt());
    return alike
        ? new Draw(a.account(), a.counter(), a.limit(), lapsesAt, a.most() + b.most())
        : null;
  }

  private final class Ask implements UsageExchange.Question {
    private final Demand demand;
    private final long now;
    private final OwnLimits guess;
    private final List<Draw> draws;
    private final CompletableFuture<Answer> answer;
    private boolean cutOff;

    /** The calls that are put as one with this, and what they draw together. */
    private final List<Ask> absorbed = new ArrayList<>(0);

    private List<Draw> together;
    private boolean goesAlone;

    Ask(Demand demand, OwnLimits guess, CompletableFuture<Answer> answer) {
      this.demand = demand;
      this.now = demand.now();
      this.guess = guess;
      this.draws = demand.draws(guess.limits());
      this.answer = answer;
      this.together = draws;
      this.goesAlone = demand.isTrial();
    }

    @Override
    public List<Account> accounts() {
      var accounts = new ArrayList<Account>(draws.size());
      draws.forEach(draw -> accounts.add(draw.account()));
      return accounts;
    }

    /**
     * A busy tenant's calls cost the server no more than one, while it seems to have ample room.
     */
    @Override
    public boolean absorb(UsageExchange.Question question) {
      if (!(question instanceof Ask next)
          || !demand.tenant().equals(next.demand.tenant())
          || goesAlone
          || next.goesAlone
          || !next.absorbed.isEmpty()
          || !Objects.equals(demand.plan(), next.demand.plan())
          || !guess.stored().equals(next.guess.stored())
          || draws.size() != next.draws.size()) {
        return false;
      }
      var sums = new ArrayList<Draw>(draws.size());
      for (int i = 0; i < draws.size(); i++) {
        Draw sum = sum(together.get(i), next.draws.get(i));
        if (sum == null || lastHeard.portionFor(sum, now, 2) == null) {
          return false;
        }
        sums.add(sum);
      }
      together = sums;
      return absorbed.add(next);
    }

    @Override
    public void write(UsageExchange exchange) {
      exchange.ask(demand, guess, together);
    }

    @Override
    public void read(ByteBuffer reply) {
      try {
        int verdict = reply.get();
        if (verdict != GRANTED && !absorbed.isEmpty()) {
          askOneByOne();
        } else if (verdict == GUESSED_WRONG) {
          guessAgain(OwnLimits.read(reply));
        } else {
          readDraws(verdict == GRANTED, reply);
        }
      } catch (RuntimeException unreadable) {
        guard.defer(() -> answer.completeExceptionally(unreadable));
      }
    }

    private void askOneByOne() {
      List<Ask> all = Stream.concat(Stream.of(this), absorbed.stream()).toList();
      absorbed.clear();
      for (Ask ask : all.reversed()) {
        ask.together = ask.draws;
        ask.goesAlone = true;
        if (!cutOff) {
          session.askAgain(ask);
        }
      }
    }

    private void guessAgain(OwnLimits own) {
      lastHeard.heard(demand.tenant(), own);
      if (!cutOff) {
        session.askAgain(new Ask(demand, own, answer));
      }
    }

    private void readDraws(boolean granted, ByteBuffer reply) {
      long[] lapses = new long[draws.size()];
      Map<Account, Statement> lacking = granted ? Map.of() : new HashMap<>();
      for (int i = 0; i < lapses.length; i++) {
        Draw draw = together.get(i);
        lapses[i] = (long) reply.getDouble();
        double taken =
            reply.getDouble() + (granted && !demand.isTrial() ? (double) draw.most() : 0);
        // A late reply knows nothing of what this replica has let through since.
        if (!cutOff) {
          lastHeard.heard(draw, taken);
        }
        if (reply.get() == 0) {
          lacking.put(draw.account(), StoredAccount.read(Packer.part(reply), now));
        }
      }
      if (granted) {
        grant(lapses);
        absorbed.forEach(ask -> ask.grant(lapses));
      } else if (!cutOff) {
        give(new Answer.Denial(draws, lacking));
      }
    }

    private void grant(long[] lapses) {
      var given = new ArrayList<Draw>(draws.size());
      for (int i = 0; i < lapses.length; i++) {
        Draw asked = draws.get(i);
        var draw =
            new Draw(asked.account(), asked.counter(), asked.limit(), lapses[i], asked.most());
        given.add(draw);
        if (!demand.isTrial()) {
          holdings.granted(draw);
          if (cutOff) {
            holdings.change(draw, now, -draw.hold(), -draw.spend());
          }
        }
      }
      if (!cutOff) {
        give(new Held(given, now, List.of()));
      }
    }

    @Override
    public void cutOff(RuntimeException cause) {
      cutOff = true;
      decideAlone(cause);
      absorbed.forEach(ask -> ask.cutOff(cause));
    }

    private void decideAlone(RuntimeException cause) {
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
