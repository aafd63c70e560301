package dev.llmbulkhead.redis;

import dev.llmbulkhead.redis.UsageExchange.Question;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisNoScriptException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Carries a usage store's questions and {@link UsageHoldings} to the server, each exactly once.
 *
 * <p>One numbered exchange is on its way at a time, and all that comes up meanwhile shares the
 * next. If the server is lost, its questions are cut off, but the exchange is kept: the first thing
 * on a new link is to learn whether it counted. All holds stand under one lease. A heartbeat renews
 * that, and tells an idle replica when its {@link AccountCopies} are needed. Everything here runs
 * under the guard.
 */
final class UsageSession {
  /** Bounds the time for which one exchange keeps the server busy. */
  private static final int MOST_AT_ONCE = 128;

  /** Completes when the first try has come to an end, and fails if the client is unusable. */
  final CompletableFuture<Boolean> firstTry = new CompletableFuture<>();

  /** Completes once it is closed, the server has all charges or is lost, and the link is gone. */
  final CompletableFuture<Boolean> flushed = new CompletableFuture<>();

  private final Settings settings;
  private final UsageKeys keys;
  private final Guard guard;
  private final UsageHoldings holdings;
  private final AccountCopies copies = new AccountCopies();
  private final Connector connector;
  private final byte[] id;
  private final ArrayDeque<Question> backlog = new ArrayDeque<>();

  private @Nullable Link link;
  private @Nullable UsageExchange sent;

  /** Why questions are not put to the server; null while they are. */
  private @Nullable String trouble = "it has not replied yet";

  private long seq;

  /** The number of the latest exchange that the server has recorded. */
  private long confirmed;

  /** The number of the exchange that opened the lease; 0 if the next must open one. */
  private long lease;

  /** When the latest exchange left, or the wait for a new link began. */
  private long lastSentAt = System.nanoTime();

  private long lastTickAt;
  private boolean ticking;
  private boolean lingering;
  private boolean excused;
  private boolean closing;
  private boolean ended;

  UsageSession(Settings settings, Guard guard, UsageHoldings holdings) {
    this.settings = settings;
    this.keys = new UsageKeys(settings.key());
    this.guard = guard;
    this.holdings = holdings;
    connector =
        new Connector(
            settings, guard, () -> Link.connect(settings, null), this::onLink, this::onNoLink);
    byte[] random = new byte[12];
    new SecureRandom().nextBytes(random);
    id = Base64.getEncoder().encode(random);
  }

  boolean isClosed() {
    return closing || ended;
  }

  void ask(Question question) {
    if (trouble != null || closing) {
      question.cutOff(failure());
    } else {
      backlog.add(question);
      step();
    }
  }

  /** Puts a question again, ahead of those that came after it. For use while a reply is read. */
  void askAgain(Question question) {
    backlog.addFirst(question);
  }

  /** Sends the holdings' changes: now, or in a moment if that may save an exchange. */
  void reportSoon() {
    if (lingering || sent != null || !holdings.hasNews()) {
      return;
    }
    if (closing || System.nanoTime() - lastSentAt >= Session.LINGER) {
      step();
    } else {
      lingering = true;
      var unused = Timer.after(Session.LINGER, () -> guard.run(this::endLinger));
    }
  }

  private void endLinger() {
    lingering = false;
    if (holdings.hasNews()) {
      step();
    }
  }

  private void step() {
    if (sent != null || link == null) {
      return;
    }
    lastSentAt = System.nanoTime();
    if (link.isOpen()) {
      send(begin(), false);
    } else {
      // It broke while it was idle. The server may well be back, so the questions wait for a try.
      closeLink();
      if (!ended) {
        connector.tryNow(lastSentAt);
      }
    }
    keepTicking();
  }

  private UsageExchange begin() {
    seq++;
    lease = lease == 0 || holdings.isEmpty() ? seq : lease;
    var exchange =
        new UsageExchange(
            keys, copies, seq, confirmed, lease, TimeUnit.NANOSECONDS.toMillis(settings.lease()));
    copies.renewSome(exchange, MOST_AT_ONCE);
    holdings.writeSome(exchange, MOST_AT_ONCE);
    while (!backlog.isEmpty() && exchange.questions.size() < MOST_AT_ONCE) {
      Question question = backlog.remove();
      while (!backlog.isEmpty() && question.absorb(backlog.getFirst())) {
        backlog.remove();
      }
      if (holdings.hasNews()) {
        question.accounts().forEach(account -> holdings.write(account, exchange));
      }
      exchange.put(question);
    }
    return exchange;
  }

  private void send(UsageExchange exchange, boolean loads) {
    sent = exchange;
    Link used = Objects.requireNonNull(link);
    used.send(
        Script.USAGE,
        exchange.keys(),
        exchange.arguments(id),
        loads,
        (bytes, failure) -> {
          if (failure == null) {
            guard.run(() -> onReply(used, exchange, bytes));
          } else {
            Timer.soon(() -> guard.run(() -> onFailure(used, exchange, failure)));
          }
        });
  }

  private void onReply(Link used, UsageExchange exchange, byte[] bytes) {
    if (!used.equals(link)) {
      return;
    }
    sent = null;
    if (trouble != null && firstTry.isDone()) {
      log(Level.INFO, "has reached its server");
    }
    trouble = null;
    if (bytes.length > 0) {
      read(exchange, Packer.wrap(bytes));
    } else {
      log(Level.WARNING, "restores its holds: it was silent for longer than its lease");
      takeBack(exchange);
    }
    if (!firstTry.isDone()) {
      guard.defer(() -> firstTry.complete(true));
    }
    if (!backlog.isEmpty() || copies.hasOutdated()) {
      step();
    } else if (closing && !holdings.hasNews()) {
      end();
    } else {
      reportSoon();
    }
  }

  private void read(UsageExchange exchange, ByteBuffer reply) {
    confirmed = exchange.seq;
    boolean counted = reply.get() != 0;
    long generation = copies.generation();
    copies.read(Packer.part(reply));
    if (generation != 0 && generation != copies.generation()) {
      log(Level.WARNING, "finds that its server has lost data, and writes back what it knows");
      takeBack(exchange);
    } else if (counted) {
      exchange.questions.forEach(question -> question.read(Packer.part(reply)));
    } else if (!exchange.isEmpty()) {
      takeBack(exchange);
    }
  }

  /** An exchange did not count. A new lease voids the holds whose release it carried. */
  private void takeBack(UsageExchange exchange) {
    lease = 0;
    holdings.restore(exchange.charges);
    if (!exchange.abandoned) {
      exchange.questions.reversed().forEach(backlog::addFirst);
    }
  }

  private void onFailure(Link used, UsageExchange exchange, Throwable failure) {
    if (!used.equals(link)) {
      return;
    }
    if (failure instanceof RedisNoScriptException) {
      send(exchange, true);
    } else {
      lose(failure.toString());
    }
  }

  private void onLink(Link fresh) {
    if (link != null || ended) {
      fresh.close();
      return;
    }
    link = fresh;
    lastSentAt = System.nanoTime();
    send(sent == null ? begin() : sent, true);
  }

  private void onNoLink(RuntimeException failure) {
    if (link == null && !ended) {
      if (Connector.isUnusable(failure)) {
        firstTry.completeExceptionally(failure);
      }
      lose(Connector.describe(failure));
    }
  }

  void keepTicking() {
    if (!ticking) {
      lastTickAt = System.nanoTime();
      tick();
    }
  }

  /** Reconnects, notices silence and renews the lease, for as long as any of those is needed. */
  private void tick() {
    ticking = !ended && (link == null || sent != null || !holdings.isEmpty() || !copies.isEmpty());
    if (!ticking) {
      return;
    }
    var unused = Timer.after(settings.tick(), () -> guard.run(this::tick));
    long now = System.nanoTime();
    excused = !excused && settings.stoodStill(now - lastTickAt);
    lastTickAt = now;
    long patience = settings.patience(trouble == null);
    boolean waits = link == null ? trouble == null : sent != null;
    if (waits && now - lastSentAt > patience && !excused) {
      lose("it has not replied for " + TimeUnit.NANOSECONDS.toMillis(patience) + " ms");
    } else if (link == null) {
      connector.tryIfDue(now);
    } else if (now - lastSentAt >= settings.heartbeat()) {
      step();
    }
  }

  private void lose(String why) {
    closeLink();
    connector.backOff(System.nanoTime());
    if (!ended && (trouble == null || !firstTry.isDone())) {
      log(Level.WARNING, "cannot reach its server, and follows " + settings.policy() + ": " + why);
    }
    trouble = why;
    firstTry.complete(false);
    var unanswered = new ArrayList<Question>();
    if (sent != null && !sent.abandoned) {
      sent.abandoned = true;
      unanswered.addAll(sent.questions);
    }
    unanswered.addAll(backlog);
    backlog.clear();
    unanswered.forEach(question -> question.cutOff(failure()));
  }

  private RuntimeException failure() {
    return new RedisConnectionException(
        isClosed()
            ? "The usage store is closed"
            : "The usage store cannot reach its server: " + trouble);
  }

  /** Takes no more questions, and ends once the server has all charges. */
  void close() {
    closing = true;
    boolean idle = (sent == null || sent.isEmpty()) && backlog.isEmpty();
    if (idle && !holdings.hasNews() && !copies.hasOutdated()) {
      end();
    } else {
      step();
    }
  }

  /** Gives up whatever is left. */
  void end() {
    if (ended) {
      return;
    }
    ended = true;
    if (holdings.hasNews() || (sent != null && !sent.charges.isEmpty())) {
      log(Level.WARNING, "is closed, and its latest charges may not have reached the server");
    }
    Link last = link;
    link = null;
    lose("it is closed");
    Runnable done = () -> flushed.complete(true);
    guard.defer(last == null ? done : () -> last.close(done));
  }

  private void closeLink() {
    Link old = link;
    link = null;
    if (old != null) {
      boolean clientGone = old.isShutDown();
      guard.defer(old::close);
      if (clientGone) {
        end();
      }
    }
  }

  private void log(Level level, String text) {
    guard.defer(() -> settings.log(level, text));
  }
}
