package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.redis.Configuration.Amendment;
import dev.llmbulkhead.redis.Exchange.Kind;
import dev.llmbulkhead.redis.Exchange.Proposal;
import dev.llmbulkhead.redis.Exchange.Question;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedTerms;
import io.lettuce.core.RedisNoScriptException;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the server's record of this replica in step with its {@link Holdings}.
 *
 * <p>In step, numbered exchanges carry changes. Every kind of trouble has the same cure: give up on
 * the exchanges on their way, and join again with the totals. If the server said that we are out of
 * step, the questions wait for that. If it failed or was silent, the link is replaced too, and
 * meanwhile the owner answers them. Everything here runs under the guard.
 */
final class Session {
  /**
   * A release waits this long for an admission to travel with, if another exchange has just left.
   */
  static final long LINGER = TimeUnit.MILLISECONDS.toNanos(2);

  private static final String NEWS_FOR_ALL = "*";
  private static final byte[] NOTHING = {};

  /** Hears, under the guard, what becomes of the questions. */
  interface Owner {
    void replied(Exchange exchange, Reply reply, @Nullable Reply previous);

    /** The server is lost, so these will get no reply. */
    void cutOff(List<Question> questions);

    /** Another replica has made room for this one. */
    void calledUp();

    void stateChanged(SharedState previous, SharedState current);
  }

  /** Completes when the first try has come to an end, and fails if the client is unusable. */
  final CompletableFuture<Boolean> firstTry = new CompletableFuture<>();

  /** Completes once it has left, and its connections are closed. */
  final CompletableFuture<Boolean> left = new CompletableFuture<>();

  private final Settings settings;
  private final Guard guard;
  private final Holdings holdings;
  private final Owner owner;
  private final String id;
  private final byte[] idBytes;
  private final List<byte[]> keys;
  private final Configuration configuration;
  private final Pipeline pipeline = new Pipeline();
  private final Connector connector;

  private SharedState state = SharedState.NEVER_CONNECTED;
  private StoredTerms stored;
  private @Nullable Link link;
  private @Nullable Reply last;
  private @Nullable Survey survey;

  /** Goes with the next step. */
  private @Nullable Amendment amendment;

  /** Null while in step. */
  private @Nullable Share share;

  private long seq;
  private long lastSentAt;
  private long lastReplyAt;
  private long lastSurveyAt;
  private long lastTickAt;
  private boolean stepDue;
  private boolean lingering;
  private boolean excused;
  private boolean clientGone;

  Session(
      Settings settings,
      Guard guard,
      Holdings holdings,
      SharedTerms terms,
      Configuration configuration,
      Owner owner) {
    this.settings = settings;
    this.guard = guard;
    this.holdings = holdings;
    this.stored = new StoredTerms(terms, null);
    this.configuration = configuration;
    this.id = "r:" + configuration.id + ":" + UUID.randomUUID();
    this.idBytes = id.getBytes(UTF_8);
    this.keys = List.of(settings.key().getBytes(UTF_8));
    this.owner = owner;
    connector =
        new Connector(
            settings,
            guard,
            () -> Link.connect(settings, this::onMessage),
            this::onLink,
            this::onNoLink);
    lastReplyAt = System.nanoTime();
    lastTickAt = lastReplyAt;
    share = new Share(terms, settings.assumedReplicas(), lastReplyAt, QuotaCost.NONE);
  }

  SharedState state() {
    return state;
  }

  SharedTerms terms() {
    return stored.terms();
  }

  /** Returns whether this replica is about to replace the terms that it has. */
  boolean isAmending() {
    return amendment != null || pipeline.hasAmendment();
  }

  @Nullable Reply lastReply() {
    return last;
  }

  @Nullable Share share() {
    return share;
  }

  void ask(Question question) {
    pipeline.add(question);
    step();
  }

  /** Makes newer terms this replica's own, and offers them with a join. */
  void revise(SharedTerms next) {
    if (next.limits().revision() > stored.revision() && state != SharedState.CLOSED) {
      fallOutOfStep().revise(next, System.nanoTime());
      stored = new StoredTerms(next, stored.origin());
      join();
    }
  }

  /** Sends the holdings' changes: now, or in a moment if that may save an exchange. */
  void reportSoon() {
    if (lingering || share != null || !holdings.hasNews()) {
      return;
    }
    if (System.nanoTime() - lastSentAt >= LINGER) {
      step();
    } else {
      lingering = true;
      var unused = Timer.after(LINGER, () -> guard.run(this::endLinger));
    }
  }

  private void endLinger() {
    lingering = false;
    if (holdings.hasNews()) {
      step();
    }
  }

  /** Sends a step as soon as one may go. */
  void step() {
    stepDue = true;
    while ((stepDue || pipeline.hasBacklog()) && share == null && pipeline.hasRoom()) {
      stepDue = false;
      long now = System.nanoTime();
      Exchange exchange = pipeline.begin(Kind.STEP, now);
      exchange.surveys = now - lastSurveyAt >= settings.heartbeat() || amendment != null;
      lastSurveyAt = exchange.surveys ? now : lastSurveyAt;
      StoredTerms offer = takeOffer(exchange);
      send(exchange, Objects.requireNonNull(last).stamp, holdings.takeChanges(now), NOTHING, offer);
    }
  }

  /** A proposal pushes an amendment aside. The survey in its reply brings that up again. */
  private @Nullable StoredTerms takeOffer(Exchange exchange) {
    Amendment due = amendment;
    amendment = null;
    List<Question> asked = exchange.questions;
    if (!asked.isEmpty() && asked.getLast() instanceof Proposal proposal) {
      return new StoredTerms(proposal.terms(), stored.origin());
    }
    exchange.amendment = due;
    return due == null ? null : due.terms();
  }

  private Share fallOutOfStep() {
    pipeline.abandon();
    amendment = null;
    if (share == null) {
      Reply reply = Objects.requireNonNull(last);
      share =
          Share.after(reply, Objects.requireNonNull(survey), terms(), lastReplyAt, holdings.spent);
      if (holdings.awaitsReset()) {
        share.reset(System.nanoTime());
      }
    }
    return share;
  }

  private void join() {
    Share own = fallOutOfStep();
    if (link != null) {
      long now = System.nanoTime();
      byte[] joining = Joining.write(settings.lease(), holdings.spent, last, own, now);
      send(pipeline.begin(Kind.JOIN, now), 0, holdings.takeTotals(now), joining, stored);
    }
  }

  private void send(
      Exchange exchange,
      long stamp,
      Exchange.News news,
      byte[] joining,
      @Nullable StoredTerms offer) {
    exchange.resets = news.resets();
    lastSentAt = exchange.sentAt;
    Objects.requireNonNull(link)
        .send(
            Script.LIMITS,
            keys,
            exchange.arguments(idBytes, ++seq, stamp, news, joining, offer),
            exchange.kind != Kind.STEP,
            (bytes, failure) -> {
              if (failure == null) {
                guard.run(() -> onReply(exchange, bytes));
              } else {
                Timer.soon(() -> guard.run(() -> onFailure(exchange, failure)));
              }
            });
  }

  private void onReply(Exchange exchange, byte[] bytes) {
    if (!pipeline.awaits(exchange)) {
      return;
    }
    if (exchange.kind == Kind.LEAVE) {
      closeLink();
      return;
    }
    Reply reply;
    try {
      reply = bytes.length == 0 ? null : new Reply(bytes, exchange, terms().limits());
    } catch (RuntimeException unreadable) {
      lose("its reply cannot be read: " + unreadable);
      return;
    }
    if (reply == null || (reply.terms != null && reply.terms.revision() < stored.revision())) {
      join();
      return;
    }
    pipeline.end(exchange);
    Reply previous = last;
    stored = Objects.requireNonNullElse(reply.terms, stored);
    last = reply;
    lastReplyAt = System.nanoTime();
    share = null;
    reviewTerms(exchange, reply);
    owner.replied(exchange, reply, previous);
    if (exchange.kind == Kind.JOIN) {
      enter(SharedState.CONNECTED);
      stepDue |= holdings.hasNews();
    }
    if (!isAmending() && !firstTry.isDone()) {
      guard.defer(() -> firstTry.complete(true));
    }
    if (stepDue || pipeline.hasBacklog()) {
      step();
    }
  }

  private void reviewTerms(Exchange exchange, Reply reply) {
    Amendment made = reply.tookOffer ? exchange.amendment : null;
    String notice = made == null ? null : made.notice();
    if (made != null && notice != null) {
      guard.defer(() -> settings.log(made.level(), notice));
    }
    if (reply.survey != null) {
      survey = reply.survey;
      amendment = pipeline.hasAmendment() ? null : configuration.review(stored, reply.survey);
      stepDue |= amendment != null;
    }
  }

  private void onFailure(Exchange exchange, Throwable failure) {
    if (!pipeline.awaits(exchange)) {
      return;
    }
    if (exchange.kind == Kind.LEAVE) {
      closeLink();
    } else if (failure instanceof RedisNoScriptException) {
      join();
    } else {
      lose(failure.toString());
    }
  }

  private void onMessage(String message) {
    if (message.equals(id)) {
      guard.run(owner::calledUp);
    } else if (message.equals(NEWS_FOR_ALL)) {
      guard.run(this::step);
    }
  }

  private void onLink(Link fresh) {
    if (link != null || state == SharedState.CLOSED || clientGone) {
      fresh.close();
    } else {
      link = fresh;
      join();
    }
  }

  private void onNoLink(RuntimeException failure) {
    if (link == null && state != SharedState.CLOSED) {
      if (Connector.isUnusable(failure)) {
        firstTry.completeExceptionally(failure);
      }
      lose(Connector.describe(failure));
    }
  }

  /** Reconnects, notices silence and renews the lease, and then waits for the next tick. */
  void tick() {
    if (state == SharedState.CLOSED || clientGone) {
      return;
    }
    var unused = Timer.after(settings.tick(), () -> guard.run(this::tick));
    long now = System.nanoTime();
    excused = !excused && settings.stoodStill(now - lastTickAt);
    lastTickAt = now;
    long patience = settings.patience(state == SharedState.CONNECTED);
    if (link == null) {
      connector.tryIfDue(now);
    } else if (pipeline.longestWait(now) > patience && !excused) {
      lose("it has not replied for " + TimeUnit.NANOSECONDS.toMillis(patience) + " ms");
    } else if (now - lastSentAt >= settings.heartbeat()) {
      step();
    }
  }

  private void lose(String why) {
    clientGone |= link != null && link.isShutDown();
    closeLink();
    fallOutOfStep();
    connector.backOff(System.nanoTime());
    if (state == SharedState.CONNECTED || !firstTry.isDone()) {
      String plan = settings.outagePlan(last == null ? 0 : last.replicas);
      String text = "cannot reach its shared limits, and " + plan + ": " + why;
      guard.defer(() -> settings.log(Level.WARNING, text));
    }
    if (state == SharedState.CONNECTED) {
      enter(SharedState.DISCONNECTED);
    }
    firstTry.complete(false);
    owner.cutOff(pipeline.takeBacklog());
  }

  /** Takes this replica off the server, so that the others' shares grow at once. */
  void leave() {
    if (state == SharedState.CLOSED) {
      return;
    }
    Share alone = share;
    fallOutOfStep();
    enter(SharedState.CLOSED);
    owner.cutOff(pipeline.takeBacklog());
    if (link != null && last != null) {
      long now = System.nanoTime();
      byte[] leaving = Joining.write(settings.lease(), holdings.spent, last, alone, now);
      send(pipeline.begin(Kind.LEAVE, now), last.stamp, holdings.takeTotals(now), leaving, null);
      var unused = Timer.after(settings.timeout(), () -> guard.run(this::closeLink));
    } else if (link != null) {
      closeLink();
    } else {
      guard.defer(() -> left.complete(true));
    }
  }

  private void closeLink() {
    Link old = link;
    link = null;
    if (old != null) {
      guard.defer(
          state == SharedState.CLOSED ? () -> old.close(() -> left.complete(true)) : old::close);
    }
  }

  private void enter(SharedState next) {
    SharedState previous = state;
    state = next;
    if (previous != next) {
      owner.stateChanged(previous, next);
    }
  }
}
