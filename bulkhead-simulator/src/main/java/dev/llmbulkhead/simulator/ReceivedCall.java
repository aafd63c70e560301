package dev.llmbulkhead.simulator;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.simulator.http.Request;
import dev.llmbulkhead.simulator.http.Response;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** A request that reached the provider, and the controls of its reply. */
public final class ReceivedCall {
  /** Where a call stands. It leaves {@code IN_PROGRESS} once, before its last byte is sent. */
  public enum Outcome {
    /** The reply is being produced, or is held. */
    IN_PROGRESS,
    /** It got its whole reply, with status 200. */
    SERVED,
    /** It got an error status. */
    REFUSED,
    /** The provider closed the connection. */
    DROPPED,
    /** The client closed the connection before the reply was complete. */
    DISCONNECTED
  }

  /** How long a test waits for something that should happen at once, on a loaded machine. */
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final long id;
  private final Request request;
  private final Response response;

  // Guarded by this.
  private Outcome outcome = Outcome.IN_PROGRESS;
  private boolean dropping;
  private int holdAt = Reply.NEVER;
  private long extraChunks;
  private int inputTokens;
  private int outputTokens;

  ReceivedCall(long id, Request request, Response response) {
    this.id = id;
    this.request = request;
    this.response = response;
  }

  /** Returns the call's place in order of arrival, from 1. The reply's id ends with it. */
  public long id() {
    return id;
  }

  /** Returns the HTTP method. */
  public String method() {
    return request.method();
  }

  /** Returns the path and query. */
  public URI target() {
    return request.target();
  }

  /** Returns the request's headers. Names ignore case. */
  public Map<String, String> headers() {
    return request.headers();
  }

  /** Returns the request's body. */
  public String body() {
    return request.body();
  }

  /** Returns the input tokens that the provider counted, or 0 if it did not accept the call. */
  public synchronized int inputTokens() {
    return inputTokens;
  }

  /** Returns the output tokens produced so far. */
  public synchronized int outputTokens() {
    return outputTokens;
  }

  /** Returns where the call stands now. */
  public synchronized Outcome outcome() {
    return outcome;
  }

  /** Waits up to 30 seconds for the call to end, and returns how it did. */
  public synchronized Outcome awaitEnd() throws InterruptedException {
    await(this, () -> outcome != Outcome.IN_PROGRESS, "the call to end");
    return outcome;
  }

  /** Lets a held reply run to its end. */
  public void release() {
    releaseChunks(Reply.NEVER);
  }

  /** Lets a held stream send this many more chunks. */
  public synchronized void releaseChunks(int chunks) {
    extraChunks += chunks;
    notifyAll();
  }

  /** Closes the connection now. */
  public void drop() {
    synchronized (this) {
      dropping = true;
    }
    response.drop();
  }

  @Override
  public String toString() {
    return "call " + id + " to " + target().getPath() + ": " + outcome();
  }

  synchronized void holdAt(int point) {
    holdAt = Math.min(holdAt, point);
  }

  /** Waits until the reply may go past the point where {@code chunks} have been sent. */
  synchronized void pass(int chunks) throws InterruptedException {
    while (heldAt(chunks)) {
      wait();
    }
  }

  private boolean heldAt(int chunks) {
    return chunks >= (extraChunks == 0 ? holdAt : Math.max(0, holdAt) + extraChunks);
  }

  synchronized void counted(int input) {
    inputTokens = input;
  }

  synchronized void produced(int output) {
    outputTokens += output;
  }

  /** Returns the outcome for a reply that could not be completed. */
  synchronized Outcome cutOff() {
    return dropping ? Outcome.DROPPED : Outcome.DISCONNECTED;
  }

  synchronized void end(Outcome how) {
    outcome = how;
    notifyAll();
  }

  /** Waits on {@code monitor}, which the caller holds, and fails the test if patience runs out. */
  static void await(Object monitor, BooleanSupplier done, String what) throws InterruptedException {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!done.getAsBoolean()) {
      long left = deadline - System.nanoTime();
      if (left <= 0) {
        throw new AssertionError("Waited " + PATIENCE.toSeconds() + " s for " + what);
      }
      NANOSECONDS.timedWait(monitor, left);
    }
  }
}
