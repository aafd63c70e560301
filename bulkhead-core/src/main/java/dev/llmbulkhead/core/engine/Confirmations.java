package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.usage.store.Answer;
import java.time.Duration;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The grants that are booked here but not yet confirmed.
 *
 * <p>The confirmer and a usage store that is not in memory are asked at the same time, and a grant
 * needs both.
 *
 * <p>A denial undoes the booking. The call is then refused, or goes to the head of the queue, where
 * it holds up those behind it until the confirmer says to retry, which begins a new <em>round</em>.
 * After a denial, waiters are put to it one at a time, and one more for each grant, so a long queue
 * does not stampede for one free slot.
 */
final class Confirmations {
  private final Confirmer confirmer;
  private final Ledger ledger;
  private final WaitingRoom room;
  private final Bills bills;
  private final Effects effects;
  private final BiConsumer<Ticket, @Nullable Answer> onStoreAnswer;
  private long round = 1;
  private long turns;
  private int waitersAsking;

  /** The open questions of calls that would wait after a denial. */
  private int patientAsking;

  private long window = Integer.MAX_VALUE;

  /** The last denial that a call is waiting out, for which a place may be kept for us. */
  private Gate.@Nullable Denial waitedOut;

  /** Whether that call lacked tokens that high priority might still get. */
  private boolean belowReserve;

  /** What was asked, and the answers so far. */
  static final class Question {
    final Gate.Patience patience;
    final long round;

    /** The nanoseconds that a newcomer may wait after a denial. */
    final long timeout;

    int unanswered;
    Reply ofGate = Reply.UNASKED;
    Reply ofDeployment = Reply.UNASKED;
    @Nullable Shortage shortage;
    boolean storeFailed;

    Question(Gate.Patience patience, long round, long timeout, int unanswered) {
      this.patience = patience;
      this.round = round;
      this.timeout = timeout;
      this.unanswered = unanswered;
    }

    /** Gives back what the gates have granted, once. */
    void giveBack() {
      ofGate.giveBack();
      ofGate = Reply.UNASKED;
      ofDeployment.giveBack();
      ofDeployment = Reply.UNASKED;
    }
  }

  /** A gate's answer, and what it was asked. */
  record Reply(Gate.Demand demand, Gate.Answer answer) {
    static final Reply UNASKED =
        new Reply(
            new Gate.Demand(0, 0, false, QuotaCost.NONE, Gate.Patience.NONE),
            Confirmer.NOTHING_HELD);

    void giveBack() {
      if (answer instanceof Gate.Hold hold) {
        hold.settle(QuotaCost.NONE.minus(demand.cost()));
        hold.resize(0, 0);
      }
    }
  }

  Confirmations(
      Confirmer confirmer,
      Ledger ledger,
      WaitingRoom room,
      Bills bills,
      Effects effects,
      BiConsumer<Ticket, @Nullable Answer> onStoreAnswer) {
    this.confirmer = confirmer;
    this.ledger = ledger;
    this.room = room;
    this.bills = bills;
    this.effects = effects;
    this.onStoreAnswer = onStoreAnswer;
  }

  /** Corrects the queue's answer to a newcomer, where its waiters lack what other replicas hold. */
  @Nullable Obstacle screen(Ticket ticket, @Nullable Obstacle obstacle) {
    if (!ticket.kind().holdsCapacity() || room.pending() == 0) {
      return obstacle;
    }
    if (!room.waitsForAll(ticket)) {
      return obstacle == null && room.hasArrivals() ? Obstacle.SLOTS : obstacle;
    }
    boolean mayPass = waitedOut != null && belowReserve && ticket.isHighPriority();
    return mayPass && ledger.check(ticket) == null ? null : obstacle;
  }

  /** Returns whether the waiter whose turn it is may be put to the confirmer now. */
  boolean mayAsk(Wait wait) {
    return wait.deniedInRound != round && waitersAsking < window;
  }

  /** Asks about a grant that has just been booked. Returns null if it stands at once. */
  @Nullable Question ask(Ticket ticket, Gate.Patience patience, long timeout) {
    int asked = ticket.isPrepaid() ? 0 : confirmer.confirm(ticket, patience, effects);
    if (bills.mustAsk(ticket)) {
      bills.ask(ticket, false, answer -> onStoreAnswer.accept(ticket, answer));
      asked++;
    }
    return asked == 0 ? null : new Question(patience, round, timeout, asked);
  }

  /** Returns what a call has asked, or null if its caller has given up. */
  @Nullable Question questionOf(Ticket ticket) {
    return ticket.phase == Phase.CONFIRMING ? Objects.requireNonNull(ticket.wait).question : null;
  }

  /** Notes that a call awaits its answers. One from the queue keeps its place there meanwhile. */
  void open(Wait wait, Question question) {
    wait.question = question;
    wait.ticket.phase = Phase.CONFIRMING;
    wait.keepTurn(++turns);
    count(wait, question, 1);
  }

  private void count(Wait wait, Question question, int change) {
    patientAsking += question.patience == Gate.Patience.NONE ? 0 : change;
    if (wait.queued) {
      waitersAsking += change;
      room.keepPlace(wait, change > 0);
    }
  }

  /** Takes a call out, and returns what it had asked. */
  Question close(Wait wait) {
    Question question = Objects.requireNonNull(wait.question);
    count(wait, question, -1);
    if (!wait.queued) {
      wait.ticket.decided();
    }
    return question;
  }

  /** Forgets every open question, so that those which still are can be opened anew. */
  void clear() {
    waitersAsking = 0;
    patientAsking = 0;
  }

  void granted(Wait wait) {
    window += wait.queued ? 1 : 0;
  }

  /** Notes a denial for which the store may now keep us a place. */
  void denied(Gate.Patience patience, Gate.Denial denial) {
    waitedOut = patience.waitsOut(denial) ? denial : waitedOut;
  }

  /** Notes that a denied call is going to wait. */
  void holdsLine(Wait wait, Question question, Gate.Denial denial) {
    window = 1;
    wait.deniedInRound = question.round;
    belowReserve = denial.lacksTokens() && ledger.hasReserve() && !wait.ticket.isHighPriority();
  }

  /** Returns the shared limit that the queue is waiting for, if any. */
  @Nullable Limit limit() {
    return waitedOut == null ? null : limitOf(waitedOut);
  }

  /** Returns the shared limit that an answer other than a hold names. */
  static Limit limitOf(Gate.Answer answer) {
    if (!(answer instanceof Gate.Denial denial) || denial.alone()) {
      return Limit.SHARED_OUTAGE;
    }
    return switch (obstacleOf(denial)) {
      case TOKENS -> Limit.SHARED_BUDGET;
      case QUOTA -> Limit.SHARED_QUOTA;
      default -> Limit.SHARED_SLOTS;
    };
  }

  /** Returns the first thing that a denied call lacks, in the ledger's order. */
  static Obstacle obstacleOf(Gate.Denial denial) {
    if (denial.lacksTokens()) {
      return Obstacle.TOKENS;
    }
    return denial.quotaDelay().isPositive() ? Obstacle.QUOTA : Obstacle.SLOTS;
  }

  /** Returns whether the queue is held by a shared rate that may be only a guess. */
  boolean mayBeHeldByGuess() {
    Gate.Denial denial = waitedOut;
    return denial != null
        && !denial.lacksSlot()
        && !denial.lacksTokens()
        && denial.leastDelay().isZero()
        && denial.quotaDelay().compareTo(Duration.ofSeconds(10)) <= 0;
  }

  /** Notes that no waiter is held by a denial, so that other replicas need keep nothing for us. */
  void noneHeld() {
    if (waitedOut != null && patientAsking == 0) {
      waitedOut = null;
      round++;
      tell(null, Gate::stopWaiting);
    }
  }

  /** Lets the denied waiters ask again. */
  void newRound() {
    round++;
  }

  void leaveStore() {
    confirmer.close(effects);
  }

  void tell(@Nullable String deployment, Consumer<Gate> news) {
    confirmer.tell(deployment, news, effects);
  }
}
