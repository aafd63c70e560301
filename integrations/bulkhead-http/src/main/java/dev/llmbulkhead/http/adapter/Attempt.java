package dev.llmbulkhead.http.adapter;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.ReplyReader;
import dev.llmbulkhead.wire.WireRequest;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An admitted request. It is shown the reply, passes usage and feedback on to the bulkhead, and
 * gives the capacity back once. Any thread may close it.
 *
 * <p>Show it bytes before the caller sees them. The capacity is then back by the time the caller
 * learns that the reply has ended, and the next round of a tool loop finds the slot free.
 */
public final class Attempt implements AutoCloseable {
  private static final int TOO_MANY_REQUESTS = 429;
  private static final TokenUsage NO_USAGE = TokenUsage.of(0, 0);

  /** A call that is down is free unless it has output, yet this one may have run. */
  private static final TokenUsage MAY_HAVE_RUN = TokenUsage.of(0, 1);

  private final Origin origin;
  private final WireRequest request;
  private final Call call;
  private final Abort abort;
  private final Consumer<@Nullable TokenUsage> release;
  private final @Nullable Triage triage;
  private final AtomicLong bytesRead = new AtomicLong();
  private final AtomicBoolean ended = new AtomicBoolean();
  private volatile @Nullable ReplyReader reply;
  private volatile @Nullable FeedbackRelay relay;
  private volatile TokenUsage reported = NO_USAGE;
  private volatile @Nullable Object likeness;
  private volatile long lastHeard;

  private volatile boolean readWhole;
  private volatile boolean unsent;

  /** Who sends the request, through what, and under which settings. */
  record Origin(Caller caller, Transport<?, ?, ?> transport, RequestAdmitter admitter) {
    HttpBulkhead settings() {
      return admitter.settings();
    }
  }

  /** Starts an attempt. {@code release} gets the final usage, or null if there is none. */
  Attempt(
      Origin origin,
      WireRequest request,
      Call call,
      Abort abort,
      Consumer<@Nullable TokenUsage> release) {
    this(
        origin,
        request,
        call,
        abort,
        release,
        call.deployment().isPresent() ? Triage.staying(request) : null);
  }

  Attempt(
      Origin origin,
      WireRequest request,
      Call call,
      Abort abort,
      Consumer<@Nullable TokenUsage> release,
      @Nullable Triage triage) {
    this.triage = triage;
    this.origin = origin;
    this.request = request;
    this.call = call;
    this.abort = abort;
    this.release = release;
  }

  /** Returns who made the request. Run the application's callbacks for the reply as this caller. */
  public Caller caller() {
    return origin.caller;
  }

  /**
   * Says how to cut the request off, in a way that will close this attempt, when it is cancelled or
   * has been silent for too long. If that has happened already, this runs {@code stop} now.
   */
  public void onCancel(Runnable stop) {
    abort.arm(stop);
  }

  /**
   * Runs a blocking send that its client offers no way to cut off. A cancel or a long silence runs
   * {@code stop}, and interrupts the send if the reply has not been {@linkplain #opened opened}.
   *
   * @throws E whatever {@code send} throws, or else the reason for the interrupt
   */
  public <T, E extends Exception> T sendInterruptibly(Callable<T> send, Runnable stop) throws E {
    var sender = new BlockedThread();
    try {
      onCancel(
          () -> {
            stop.run();
            if (reply == null) {
              sender.interrupt();
            }
          });
      expectBytes();
      return send.call();
    } catch (Exception e) {
      throw Futures.<E>rethrow(sender.leave() ? abort.asFailure() : e);
    } finally {
      var unused = sender.leave();
    }
  }

  /** Returns the failure to give to the reader of a reply that has been cut off. */
  public IOException cutOffCause() {
    return abort.asIoFailure();
  }

  /** Takes the reply's status and headers. */
  public void opened(int status, Map<String, ? extends List<String>> headers) {
    if (status == TOO_MANY_REQUESTS) {
      origin.admitter.upstreams().throttled(origin.transport.head());
    }
    if (triage != null) {
      triage.opened(status);
    }
    ReplyReader reader = request.readReply(status, headers);
    FeedbackRelay through =
        origin
            .settings()
            .feedbackClassifier()
            .map(classifier -> new FeedbackRelay(classifier, this::tell, status, headers))
            .orElse(null);
    relay = through;
    reply = reader;
    if (through == null) {
      passFeedback(reader, false);
    } else if (!through.awaitsBody()) {
      through.pass(reader.takeFeedback());
    }
    expectBytes();
  }

  /**
   * Says whether to read on before the caller sees anything of a reply that has been opened, since
   * it may yet be replaced by another deployment's. That is so for an error, and until a stream's
   * first event.
   */
  public boolean holdsBack() {
    ReplyReader reader = reply;
    return triage != null
        && reader != null
        && !ended.get()
        && triage.holdsBack(reader, bytesRead.get());
  }

  /** Takes more of the reply's body. */
  public void accept(byte[] bytes, int offset, int length) {
    accept(ByteBuffer.wrap(bytes, offset, length));
  }

  /** Takes more of the reply's body, and leaves the buffer as it is. */
  public void accept(ByteBuffer bytes) {
    ReplyReader reader = reply;
    if (reader == null || ended.get()) {
      return;
    }
    lastHeard = System.nanoTime();
    FeedbackRelay through = relay;
    if (through != null) {
      through.accept(bytes);
    }
    bytesRead.addAndGet(bytes.remaining());
    reader.accept(bytes);
    if (reader.endedNormally()) {
      readWhole = true;
      close();
    } else {
      passFeedback(reader, false);
      report(reader);
    }
  }

  /** Ends the attempt at the end of the reply's body. */
  public void end() {
    readWhole = true;
    try (this) {
      ReplyReader reader = reply;
      if (reader != null) {
        if (bytesRead.get() == 0) {
          // Some clients take a dropped connection for the end of a stream.
          noteFailure(new EOFException());
        }
        reader.end();
      }
    }
  }

  /**
   * Ends the attempt at a failure of its client. One that shows that no connection was made costs
   * nothing.
   */
  public void fail(Throwable failure) {
    unsent = Causes.preventedConnecting(failure);
    try (this) {
      noteFailure(failure);
    }
  }

  private void noteFailure(Throwable failure) {
    if (triage != null && !isGivenUp() && triage.failed(failure)) {
      if (!unsent) {
        call.reportUsage(MAY_HAVE_RUN);
      }
      call.feedback(Feedback.down());
    }
  }

  /** Ends an attempt for which no request could be made. */
  void failUnsent(Triage.Fault why) {
    unsent = true;
    try (this) {
      Objects.requireNonNull(triage).unsent(why);
      if (why == Triage.Fault.FAILED) {
        call.feedback(Feedback.down());
      }
    }
  }

  private boolean isGivenUp() {
    return abort.hasFired()
        || origin.transport.isCancelled()
        || Thread.currentThread().isInterrupted();
  }

  /** Ends the attempt unsent and throws, if its request has been cancelled. */
  void stopIfCancelled() {
    if (abort.hasFired()) {
      unsent = true;
      close();
      abort.throwIfFired();
    }
  }

  /** Ends the attempt wherever it stands. Closing again does nothing. */
  @Override
  public void close() {
    if (ended.getAndSet(true)) {
      return;
    }
    TokenUsage complete = null;
    try {
      ReplyReader reader = reply;
      TokenUsage soFar = NO_USAGE;
      if (reader != null) {
        reader.close();
        // Feedback goes first, so that a pause is in force before the slot finds a new owner.
        passFeedback(reader, true);
        complete = reader.finalUsage().orElse(null);
        soFar = reader.usage();
      }
      if (reader == null ? unsent : reader.error().isPresent() && soFar.total() == 0) {
        // This is about the charge and teaches nothing, so no classifier has a say.
        call.feedback(Feedback.unserved());
      } else if (complete == null
          && !goesOnUnseen(soFar)
          && (soFar.total() == 0 || !soFar.equals(reported))) {
        // With no report at all, the call would be charged its whole reservation.
        call.reportUsage(soFar);
      }
    } finally {
      Watchdog.forget(this);
      abort.done();
      release.accept(complete);
    }
  }

  /** A background response is made after its reply, so it is left to cost its whole reservation. */
  private boolean goesOnUnseen(TokenUsage soFar) {
    return soFar.input() == 0 && Boolean.TRUE.equals(request.request().params().get("background"));
  }

  /** Notes that requests of this likeness may be waiting for the reply. */
  void leads(Object likeness) {
    this.likeness = likeness;
  }

  /** Returns how long ago the reply was last heard, if such requests are waiting for it. */
  Optional<Duration> silenceFor(Object follower) {
    return reply != null && follower.equals(likeness)
        ? Optional.of(Duration.ofNanos(System.nanoTime() - lastHeard))
        : Optional.empty();
  }

  /** Starts to count silence. */
  void expectBytes() {
    lastHeard = System.nanoTime();
    Watchdog.watch(this);
  }

  /** Returns whether to check again. Closing runs listeners and may block, so it gets a thread. */
  boolean check(long now) {
    if (ended.get()) {
      return false;
    }
    if (origin.transport.isCancelled()) {
      Thread.startVirtualThread(this::close);
      return false;
    }
    Duration limit =
        origin.settings().longestSilence(origin.transport.timeout().orElse(Duration.ZERO));
    if (now - lastHeard < NANOSECONDS.convert(limit)) {
      return true;
    }
    Thread.startVirtualThread(() -> abort.fireAfterSilence(limit));
    return false;
  }

  boolean wasReadWhole() {
    return readWhole;
  }

  boolean isCutOff() {
    return abort.hasFired();
  }

  /** A request that was not understood may be for a stream too. */
  private boolean mayStream() {
    return request.streams() || !request.parsed();
  }

  private void passFeedback(ReplyReader reader, boolean last) {
    // This says nothing of limits, so no classifier has a say.
    reader.takeServed().ifPresent(call::feedback);
    FeedbackRelay through = relay;
    if (through == null) {
      takeFeedback(reader).forEach(this::tell);
    } else if (last || !through.awaitsBody()) {
      List<Feedback> read = takeFeedback(reader);
      if (through.awaitsBody() || !read.isEmpty()) {
        through.pass(read);
      }
    }
  }

  private List<Feedback> takeFeedback(ReplyReader reader) {
    return triage == null ? reader.takeFeedback() : triage.takeFeedback(reader);
  }

  private void tell(Feedback feedback) {
    if (triage != null) {
      triage.heard(feedback);
    }
    call.feedback(feedback);
  }

  private void report(ReplyReader reader) {
    if (mayStream()) {
      TokenUsage usage = reader.usage();
      if (!usage.equals(reported)) {
        reported = usage;
        call.reportUsage(usage);
      }
    }
  }
}
