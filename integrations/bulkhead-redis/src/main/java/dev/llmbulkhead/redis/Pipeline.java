package dev.llmbulkhead.redis;

import dev.llmbulkhead.redis.Exchange.Proposal;
import dev.llmbulkhead.redis.Exchange.Question;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The exchanges on their way, and the questions that wait for one. A question goes at once while
 * few are on their way; under more load, many share an exchange.
 */
final class Pipeline {
  private static final int MOST_EXCHANGES = 2;
  private static final int MOST_QUESTIONS = 256;

  private final ArrayDeque<Exchange> sent = new ArrayDeque<>();
  private final ArrayDeque<Question> backlog = new ArrayDeque<>();
  private @Nullable Thread replyThread;

  void add(Question question) {
    backlog.add(question);
  }

  boolean hasBacklog() {
    return !backlog.isEmpty();
  }

  boolean hasAmendment() {
    for (Exchange exchange : sent) {
      if (exchange.amendment != null) {
        return true;
      }
    }
    return false;
  }

  /**
   * Returns whether this thread may send now. The client's own thread writes at once, and so would
   * overtake an exchange that another thread has just handed to it.
   */
  boolean hasRoom() {
    Thread thread = Thread.currentThread();
    return sent.isEmpty()
        || (sent.size() < MOST_EXCHANGES
            && (!thread.equals(replyThread) || thread.equals(sent.getLast().sender)));
  }

  /** Begins an exchange. A step takes questions along, of which at most one is a proposal. */
  Exchange begin(Exchange.Kind kind, long now) {
    var questions = new ArrayList<Question>(Math.min(backlog.size(), MOST_QUESTIONS));
    while (kind == Exchange.Kind.STEP && !backlog.isEmpty() && questions.size() < MOST_QUESTIONS) {
      questions.add(backlog.remove());
      if (questions.getLast() instanceof Proposal) {
        break;
      }
    }
    var exchange = new Exchange(kind, questions, now);
    sent.add(exchange);
    return exchange;
  }

  /** Returns whether the reply to an exchange is still wanted. */
  boolean awaits(Exchange exchange) {
    return sent.contains(exchange);
  }

  /** Notes that this thread has the reply to an exchange. */
  void end(Exchange exchange) {
    replyThread = Thread.currentThread();
    sent.remove(exchange);
  }

  /** Gives up on all exchanges. Their questions will be asked again, before the others. */
  void abandon() {
    while (!sent.isEmpty()) {
      sent.removeLast().questions.reversed().forEach(backlog::addFirst);
    }
  }

  List<Question> takeBacklog() {
    List<Question> all = List.copyOf(backlog);
    backlog.clear();
    return all;
  }

  /** Returns for how long the oldest exchange or question has been without a reply. */
  long longestWait(long now) {
    long longest = backlog.isEmpty() ? 0 : now - backlog.getFirst().since();
    for (Exchange exchange : sent) {
      List<Question> asked = exchange.questions;
      longest =
          Math.max(longest, now - (asked.isEmpty() ? exchange.sentAt : asked.getFirst().since()));
    }
    return longest;
  }
}
