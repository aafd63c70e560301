package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.wire.ReplyReader;
import dev.llmbulkhead.wire.WireRequest;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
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
  private static final TokenUsage NO_USAGE = TokenUsage.of(0, 0);
  private static final long POLL_NANOS = 200_000_000;

  private final WireRequest request;
  private final Call call;
  private final Abort abort;
  private final Consumer<@Nullable TokenUsage> release;
  private final AtomicBoolean ended = new AtomicBoolean();
  private volatile @Nullable ReplyReader reply;
  private volatile TokenUsage reported = NO_USAGE;

  /** Starts an attempt. {@code release} gets the final usage, or null if there is none. */
  Attempt(WireRequest request, Call call, Abort abort, Consumer<@Nullable TokenUsage> release) {
    this.request = request;
    this.call = call;
    this.abort = abort;
    this.release = release;
  }

  /**
   * Says how to cut the request off on a cancel, in a way that will close this attempt. After a
   * cancel, this runs {@code stop} now.
   */
  public void onCancel(Runnable stop) {
    abort.arm(stop);
  }

  /** Keeps asking a client that cannot tell of a cancel, for as long as a stream lasts. */
  void closeOnce(BooleanSupplier cancelled) {
    if (mayStream()) {
      Thread.startVirtualThread(
          () -> {
            while (!ended.get() && !cancelled.getAsBoolean()) {
              LockSupport.parkNanos(POLL_NANOS);
            }
            close();
          });
    }
  }

  /** Takes the reply's status and headers. */
  public void opened(int status, Map<String, ? extends List<String>> headers) {
    ReplyReader reader = request.readReply(status, headers);
    reply = reader;
    reader.takeFeedback().forEach(call::feedback);
  }

  /** Takes more of the reply's body. */
  public void accept(byte[] bytes, int offset, int length) {
    ReplyReader reader = reply;
    if (reader != null && !ended.get()) {
      reader.accept(bytes, offset, length);
      advance(reader);
    }
  }

  /** Takes more of the reply's body, and leaves the buffer as it is. */
  public void accept(ByteBuffer bytes) {
    ReplyReader reader = reply;
    if (reader != null && !ended.get()) {
      reader.accept(bytes);
      advance(reader);
    }
  }

  /** Ends the attempt at the end of the reply's body. */
  public void end() {
    try (this) {
      ReplyReader reader = reply;
      if (reader != null) {
        reader.end();
      }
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
      if (reader != null) {
        reader.close();
        // Feedback goes first, so that a pause is in force before the slot finds a new owner.
        reader.takeFeedback().forEach(call::feedback);
        complete = reader.finalUsage().orElse(null);
        if (complete == null) {
          report(reader);
        }
      }
    } finally {
      abort.done();
      release.accept(complete);
    }
  }

  private void advance(ReplyReader reader) {
    if (reader.endedNormally()) {
      close();
    } else {
      reader.takeFeedback().forEach(call::feedback);
      report(reader);
    }
  }

  /** A request that was not understood may be for a stream too. */
  boolean mayStream() {
    return request.streams() || !request.parsed();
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
