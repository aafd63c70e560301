package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.redis.Exchange.Ask;
import dev.llmbulkhead.redis.Exchange.Proposal;
import dev.llmbulkhead.redis.Exchange.Question;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Demand;
import io.lettuce.core.RedisConnectionException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Answers a bulkhead's demands: through the server, or by the outage policy while it is lost. */
final class RedisGate implements Gate, Session.Owner {
  /** Stands for a grant's time where no window needs it. */
  private static final long LATELY = 0;

  /** Longer than any pause that means something, and safe to add to a clock. */
  private static final long LONGEST_PAUSE = TimeUnit.DAYS.toNanos(366);

  private final Settings settings;
  private final Listener listener;
  private final Guard guard = new Guard();
  private final Holdings holdings = new Holdings();
  private final Session session;

  /** Whether a denied call waits to be told to ask again. */
  private boolean waiting;

  private @Nullable Future<?> quotaAlarm;
  private long quotaAlarmAt;
  private boolean windowed;
  private boolean limitsUntold;
  private long outages;
  private long admittedAlone;

  private RedisGate(Settings settings, SharedTerms terms, Listener listener) {
    this.settings = settings;
    this.listener = listener;
    var configuration =
        new Configuration(
            terms,
            listener::termsOf,
            settings.lease(),
            (level, text) -> guard.defer(() -> settings.log(level, text)));
    this.session = new Session(settings, guard, holdings, terms, configuration, this);
  }

  static RedisGate open(Settings settings, SharedTerms terms, Listener listener) {
    var gate = new RedisGate(settings, terms, listener);
    gate.guard.run(gate.session::tick);
    settings.awaitFirstTry(
        gate.session.firstTry,
        gate::close,
        "starts without its shared limits, and " + settings.outagePlan(0));
    return gate;
  }

  @Override
  public CompletionStage<Answer> admit(Demand demand) {
    var ask = new Ask(demand, new CompletableFuture<>(), System.nanoTime());
    guard.run(() -> put(ask));
    return ask.answer();
  }

  @Override
  public CompletionStage<Limits> propose(SharedTerms terms) {
    var proposal = new Proposal(terms, new CompletableFuture<>(), System.nanoTime());
    guard.run(() -> put(proposal));
    return proposal.outcome();
  }

  private void put(Question question) {
    if (session.state() == SharedState.CONNECTED) {
      session.ask(question);
    } else {
      answerAlone(question);
    }
  }

  @Override
  public void proposeLater(SharedTerms terms) {
    guard.run(
        () -> {
          session.revise(terms);
          wake();
        });
  }

  @Override
  public void stopWaiting() {
    guard.run(
        () -> {
          waiting = false;
          holdings.setStopsWaiting(true);
          session.reportSoon();
        });
  }

  @Override
  public void resetQuota() {
    guard.run(
        () -> {
          holdings.reset();
          Share share = session.share();
          if (share != null) {
            share.reset(System.nanoTime());
          }
          session.step();
          wake();
        });
  }

  @Override
  public void pause(String upstream, Duration length) {
    long nanos = Math.clamp(TimeUnit.NANOSECONDS.convert(length), 0, LONGEST_PAUSE);
    guard.run(
        () -> {
          holdings.pause(upstream, System.nanoTime() + nanos);
          session.reportSoon();
        });
  }

  @Override
  public SharedStats stats() {
    return guard.read(
        () -> {
          Reply last = session.lastReply();
          SharedStats own =
              SharedStats.of(session.state()).withOutages(outages).withAdmittedAlone(admittedAlone);
          return last == null ? own : own.withTotals(last.replicas, last.slots, last.tokens);
        });
  }

  /** Completes once it is closed, and needs the client no more. */
  CompletableFuture<Boolean> left() {
    return session.left;
  }

  @Override
  public void close() {
    guard.run(session::leave);
  }

  @Override
  public void replied(Exchange exchange, Reply reply, @Nullable Reply previous) {
    SharedTerms terms = session.terms();
    if (reply.terms != null) {
      windowed = terms.allowances().stream().anyMatch(SharedTerms.Allowance::windowed);
      limitsUntold = true;
    }
    if (limitsUntold && !session.isAmending()) {
      limitsUntold = false;
      guard.defer(() -> listener.limitsChanged(terms.limits()));
    }
    if (exchange.resets) {
      holdings.confirmReset();
    } else if (previous != null && reply.resetAt > previous.resetAt) {
      holdings.forgetPauses();
      guard.defer(listener::quotaReset);
    }
    relayPauses(reply, previous);
    List<Question> questions = exchange.questions;
    for (int i = 0; i < questions.size(); i++) {
      Denial denial = reply.denials[i];
      switch (questions.get(i)) {
        case Proposal proposal -> guard.defer(() -> proposal.outcome().complete(terms.limits()));
        case Ask ask when denial != null -> deny(ask, denial);
        case Ask ask -> {
          holdings.granted(ask.demand());
          answer(ask, new Held(ask.demand(), windowed ? reply.now : LATELY));
        }
      }
    }
    if (!reply.mustWait) {
      wake();
    }
  }

  private void relayPauses(Reply reply, @Nullable Reply previous) {
    if (reply.pausedUntil > reply.now
        && (previous == null || reply.pausedUntil != previous.pausedUntil)) {
      guard.defer(
          () -> listener.paused("", Reply.micros((double) (reply.pausedUntil - reply.now))));
    }
    reply.pauses.forEach(
        (upstream, left) -> {
          holdings.overrulePause(upstream);
          if (previous != null || left.isPositive()) {
            guard.defer(() -> listener.paused(upstream, left));
          }
        });
  }

  @Override
  public void cutOff(List<Question> questions) {
    wake();
    questions.forEach(this::answerAlone);
  }

  @Override
  public void calledUp() {
    // This may overtake the reply that denied the call, so it counts even if none is known to wait.
    waiting = true;
    wake();
  }

  @Override
  public void stateChanged(SharedState previous, SharedState current) {
    outages += current == SharedState.DISCONNECTED ? 1 : 0;
    if (session.firstTry.isDone()) {
      Timer.soon(() -> listener.stateChanged(previous, current));
      if (current == SharedState.CONNECTED) {
        guard.defer(() -> settings.log(Level.INFO, "has reached its shared limits"));
      }
    }
  }

  private void answerAlone(Question question) {
    switch (question) {
      case Ask ask -> decideAlone(ask);
      case Proposal proposal -> {
        var failure = new RedisConnectionException("The server cannot be reached");
        guard.defer(() -> proposal.outcome().completeExceptionally(failure));
      }
    }
  }

  private void decideAlone(Ask ask) {
    OutagePolicy policy = settings.policy();
    if (session.state() == SharedState.CLOSED || policy == OutagePolicy.REFUSE_ALL) {
      answer(ask, new Unavailable());
      return;
    }
    Demand demand = ask.demand();
    Denial denial =
        policy == OutagePolicy.SHARE
            ? Objects.requireNonNull(session.share()).check(demand, holdings, System.nanoTime())
            : null;
    if (denial != null) {
      deny(ask, denial);
      return;
    }
    admittedAlone += demand.slots();
    holdings.change(demand.slots(), demand.tokens());
    book(LATELY, demand.cost());
    answer(ask, new Held(demand, LATELY));
  }

  private void book(long grantedAt, QuotaCost change) {
    holdings.settle(grantedAt, change);
    Share share = session.share();
    if (share != null) {
      share.book(change, System.nanoTime());
    }
  }

  private void deny(Ask ask, Denial denial) {
    if (ask.demand().patience().waitsOut(denial)) {
      waiting = true;
      if (!denial.lacksSlot() && !denial.lacksTokens()) {
        wakeAfter(TimeUnit.NANOSECONDS.convert(denial.quotaDelay()));
      }
    }
    answer(ask, denial);
  }

  private void answer(Ask ask, Answer answer) {
    guard.defer(() -> ask.answer().complete(answer));
  }

  /** Time alone brings quota back, and nobody publishes that. */
  private void wakeAfter(long delay) {
    if (delay == Long.MAX_VALUE) {
      return;
    }
    if (quotaAlarm != null) {
      if (quotaAlarmAt - System.nanoTime() <= delay) {
        return;
      }
      quotaAlarm.cancel(false);
    }
    quotaAlarmAt = System.nanoTime() + delay;
    quotaAlarm = Timer.after(delay, () -> guard.run(this::wake));
  }

  private void wake() {
    if (quotaAlarm != null) {
      quotaAlarm.cancel(false);
      quotaAlarm = null;
    }
    if (waiting) {
      waiting = false;
      guard.defer(listener::mayRetry);
    }
  }

  /** Tells whoever decides that a hold has changed: the server, or else the calls that wait. */
  private void changed() {
    if (session.state() == SharedState.CONNECTED) {
      session.reportSoon();
    } else {
      wake();
    }
  }

  private final class Held implements Hold {
    private final long grantedAt;
    private int slots;
    private long tokens;

    Held(Demand demand, long grantedAt) {
      this.grantedAt = grantedAt;
      this.slots = demand.slots();
      this.tokens = demand.tokens();
    }

    @Override
    public void resize(int newSlots, long newTokens) {
      guard.run(
          () -> {
            holdings.change(newSlots - slots, newTokens - tokens);
            slots = newSlots;
            tokens = newTokens;
            changed();
          });
    }

    @Override
    public void settle(QuotaCost change) {
      guard.run(
          () -> {
            book(grantedAt, change);
            changed();
          });
    }
  }
}
