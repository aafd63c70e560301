package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.queue.Contender;
import dev.llmbulkhead.core.route.Site;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Bill;
import dev.llmbulkhead.monitor.WaitTracer;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.Gate;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One call, from its arrival to its end. The engine's lock guards all that changes; a thread that
 * has been given the verdict may read that without it.
 */
public final class Ticket extends Contender {
  private static final int MOST_IDS = 256;

  private final Settings settings;
  private final LlmRequest request;
  private final CallOptions options;
  private final boolean item;

  /** The call of this bulkhead whose callback made this one or set it off. */
  @Nullable Ticket origin;

  /** Whether that call cannot end before this one has run. */
  private boolean awaited;

  /** Whether it comes from the callback of any bulkhead's call, and whether that is blocked. */
  public boolean inCallback;

  public boolean blocksCallback;

  Phase phase = Phase.ARRIVING;

  /** Why it was refused, or would have been but for observe mode. */
  @Nullable Rejection rejection;

  /** What it was last seen to lack. */
  Rejection.@Nullable Limit heldBy;

  /** The revision of the limits at the grant. */
  long revision;

  @Nullable String id;
  @Nullable Wait wait;
  @Nullable Stopwatch stopwatch;
  @Nullable Mailbox mailbox;
  WaitTracer.@Nullable Span span;

  /** What it holds and has paid beyond this replica, if anything. */
  Gate.Hold hold = Confirmer.NOTHING_HELD;

  /** The same of its deployment. */
  Gate.Hold holdAtDeployment = Confirmer.NOTHING_HELD;

  /** Its dealings with the allowances; null if there are none and nobody wants its cost. */
  @Nullable Bill bill;

  // What has been reported. The remaining output is -1 until a report is progressive.
  @Nullable TokenUsage usage;
  int sequence;
  long remainingOutput = -1;
  long safetyMargin;

  /** What its reply has said of itself. Not under the lock: one reply has one reader. */
  volatile Feedback.@Nullable Served served;

  /** The call that this is an attempt of. */
  @Nullable Ticket parent;

  /** The attempts that have used this call's capacity. */
  @Nullable Attempts attempts;

  /** Links the calls that an error cut off. The last one links to itself. */
  @Nullable Ticket nextStray;

  /** Begins a call. This is the one place where its options enter. */
  public Ticket(Settings settings, LlmRequest request, CallOptions options, Kind kind) {
    super(
        settings.accountOf(options),
        options.priority() == Priority.HIGH,
        options.tenant().orElse(null),
        kind);
    this.settings = settings;
    this.request = Objects.requireNonNull(request, "request");
    this.options = options;
    this.item = kind == Kind.ITEM;

    Reservation given = options.reservation().orElse(null);
    if (given != null) {
      reserve(given);
    }
  }

  /** Notes, before its arrival, which call it comes from, and whether that is blocked for it. */
  public void comesFrom(Ticket call, boolean blocked) {
    origin = call.root().isRunning() ? call.root() : null;
    awaited = blocked;
  }

  /** Returns whether it holds what it was granted. Without the lock, it may say so too long. */
  public boolean isRunning() {
    return phase == Phase.RUNNING || phase == Phase.ENDING;
  }

  /** Notes how many elements of its stream have been read. */
  public void hasRead(long elements) {
    if (bill != null) {
      bill.elements = elements;
    }
  }

  public boolean hasOrigin() {
    return origin != null;
  }

  /** Returns whether a running call may be waiting for this one though that is not known. */
  boolean mayHaveMoreCallers() {
    return origin != null
        && origin.isRunning()
        && kind() != Kind.ATTEMPT
        && (!awaited || origin.mayHaveMoreCallers());
  }

  /** Takes each running call that this one comes from, however indirectly, to be waiting for it. */
  void presumeAwaited() {
    for (Ticket call = this; call.origin != null && call.origin.isRunning(); call = call.origin) {
      call.awaited = true;
    }
  }

  public LlmRequest request() {
    return request;
  }

  public CallOptions options() {
    return options;
  }

  public Mode mode() {
    return options.mode().orElse(settings.mode);
  }

  /** Returns whether observe mode lets it run in spite of this refusal. */
  boolean overrides(RejectReason reason) {
    return mode() == Mode.OBSERVE && options.shadowReasons().contains(reason);
  }

  /** Returns how long it may wait, in nanoseconds. */
  public long timeout() {
    Duration own = options.timeout().orElse(null);
    return own != null || isBatchWork() ? Alarm.nanos(own) : settings.queueTimeout();
  }

  /** Returns the refusal, if that was the verdict. */
  public @Nullable Rejection refusal() {
    return phase == Phase.REFUSED ? rejection : null;
  }

  /** Returns the reservation, running the estimator if it has not run. Never under the lock. */
  Reservation estimate() {
    if (!hasReservation()) {
      reserve(settings.estimation.estimate(new Estimated(settings, request, options), false));
    }
    return reserved();
  }

  /** Says whether its usage could teach the estimator anything. */
  boolean hasLesson() {
    return served != null || settings.estimation.learnsFrom(request, model());
  }

  /** Shows the estimator its complete usage. Never under the lock. */
  void teach(TokenUsage used) {
    settings.estimation.learn(
        new Estimated(settings, request, options),
        options.reservation().orElse(null),
        served,
        used);
  }

  /** Adds to what the reply has said, up to a bound on its ids. */
  void servedAs(Feedback.Served news) {
    if (bill != null) {
      bill.servedBy(news.model());
    }
    Feedback.Served before = served;
    served =
        before == null
            ? news
            : new Feedback.Served(
                news.model().isEmpty() ? before.model() : news.model(),
                Stream.concat(before.created().stream(), news.created().stream())
                    .limit(MOST_IDS)
                    .toList());
  }

  /** Notes the time at which it was admitted, refused or queued. */
  void decided() {
    if (stopwatch != null) {
      stopwatch.decided();
    }
  }

  /** Returns the name of its deployment, if the bulkhead has any. */
  public @Nullable String deployment() {
    Site site = site();
    return site == null ? null : site.name;
  }

  /** Returns the model of its deployment, if that has one of its own. */
  Optional<String> modelOfDeployment() {
    Site site = site();
    return site == null ? Optional.empty() : site.model();
  }

  /** Returns the hold by which other replicas know of its charge on the quota. */
  Gate.Hold quotaHold() {
    return trip != null ? holdAtDeployment : hold;
  }

  /** Returns the call that holds the capacity which this one uses. */
  Ticket root() {
    return parent != null ? parent : this;
  }

  Attempts attempts() {
    if (attempts == null) {
      attempts = new Attempts();
    }
    return attempts;
  }

  /** Returns what {@code usage} comes to. Under a budget the estimate stands in for its input. */
  long consumed(@Nullable TokenUsage usage) {
    if (usage == null) {
      return 0;
    }
    return usage.input() > 0 || !settings.budgeted
        ? usage.total()
        : reserved().input() + usage.output();
  }

  /** Returns a ticket for the same call without its output. */
  Ticket inputAlone() {
    var copy = new Ticket(settings, request, options, kind());
    copy.reserve(Reservation.of(reserved().input(), 0));
    return copy;
  }

  public boolean isOf(Settings bulkhead) {
    return settings.equals(bulkhead);
  }

  @Override
  public boolean isBatchWork() {
    return root().item;
  }

  @Override
  public @Nullable Ticket caller() {
    // An attempt waits only for quota, which comes back whatever its caller holds.
    return awaited && kind() != Kind.ATTEMPT ? origin : null;
  }

  @Override
  public @Nullable String uncappedModel() {
    boolean uncapped =
        request.maxTokens().isEmpty() && reserved().maxOutput() == settings.maxOutput(request);
    return uncapped ? model() : null;
  }

  String model() {
    return settings.modelOf(request);
  }
}
