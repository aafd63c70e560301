package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.wire.ReplyReader;
import dev.llmbulkhead.wire.WireRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Judges an attempt on a deployment: whether that is out of order, and whether another might do
 * better. The second question is open until the attempt is settled, before its caller sees a byte.
 */
final class Triage {
  /** Why an attempt may move. */
  enum Fault {
    NONE,
    FAILED,
    /** Nothing is wrong with the deployment, but what the request needs is not there. */
    MISPLACED
  }

  /** An error event is short, so a stream that has sent this much has begun well. */
  private static final int MAX_FIRST_EVENT_BYTES = 4 << 10;

  private static final Pattern STATE_NOT_FOUND =
      Pattern.compile("(?i).*(?:not_?found|encrypted_content).*");
  private static final Pattern SERVERS_FAULT =
      Pattern.compile("(?i).*(?:server_?error|internal|api_error).*|5\\d\\d");

  private final WireRequest request;

  private final CompletableFuture<Boolean> settled = new CompletableFuture<>();
  private volatile boolean fixesModel;
  private volatile int status;
  private volatile boolean held;
  private volatile boolean judged;
  private volatile Fault fault = Fault.NONE;

  Triage(WireRequest request) {
    this.request = request;
  }

  /** Returns the triage of an attempt that cannot move. */
  static Triage staying(WireRequest request) {
    var triage = new Triage(request);
    triage.settle();
    return triage;
  }

  /** Notes that the target names the model, and not the caller. */
  void modelIsFixed() {
    fixesModel = true;
  }

  /** Closes the question whether the attempt moves. */
  void settle() {
    settled.complete(true);
  }

  void onceSettled(Runnable action) {
    var unused = settled.thenRun(action);
  }

  Fault fault() {
    return settled.isDone() ? Fault.NONE : fault;
  }

  boolean wasHeld() {
    return held;
  }

  void opened(int status) {
    this.status = status;
    held = !settled.isDone() && (status >= 400 || (status < 300 && request.streams()));
    fault = faultOf("");
    if (!held) {
      settle();
    }
  }

  boolean holdsBack(ReplyReader reader, long bytesRead) {
    return held
        && !settled.isDone()
        && (status >= 400
            ? bytesRead < FeedbackRelay.MAX_ERROR_BYTES
            : bytesRead < MAX_FIRST_EVENT_BYTES && !reader.hasBegun());
  }

  /** Returns the reader's feedback, and with it that the deployment is down once that shows. */
  List<Feedback> takeFeedback(ReplyReader reader) {
    List<Feedback> read = reader.takeFeedback();
    String error = judged ? null : reader.error().orElse(null);
    if (error == null) {
      return read;
    }
    judged = true;
    fault = faultOf(error);
    return isDown(error) && read.stream().noneMatch(Triage::turnsAway)
        ? Stream.concat(read.stream(), Stream.of(Feedback.down())).toList()
        : read;
  }

  /** Notes what the bulkhead is told, which the application's classifier may have decided. */
  void heard(Feedback feedback) {
    if (turnsAway(feedback)) {
      fault = Fault.FAILED;
    }
  }

  /**
   * Notes a failure of the client, and says whether it shows that the deployment is down. A timeout
   * does not move: the client's time is spent, and the model may still be at work.
   */
  boolean failed(Throwable failure) {
    boolean beforeAnyReply = status == 0 || (status < 300 && held && !settled.isDone());
    if (judged || !beforeAnyReply || !Causes.isOfTheNetwork(failure)) {
      return false;
    }
    judged = true;
    if (Causes.preventedConnecting(failure) || !Causes.isTimeout(failure)) {
      fault = Fault.FAILED;
    }
    return true;
  }

  /** Notes that the attempt could not be sent. */
  void unsent(Fault why) {
    judged = true;
    fault = why;
  }

  private Fault faultOf(String error) {
    if (lacksState(error)) {
      return Fault.MISPLACED;
    }
    boolean failed =
        switch (status) {
          case 401, 402, 403, 404, 408, 429 -> true;
          default -> status >= 500 || (status < 300 && !error.isEmpty());
        };
    return failed ? Fault.FAILED : Fault.NONE;
  }

  /** Gemini answers 403 for a file that is another project's. */
  private boolean lacksState(String error) {
    return !request.request().references().isEmpty()
        && !isMissingDeployment(error)
        && (status == 403 || status == 404 || STATE_NOT_FOUND.matcher(error).matches());
  }

  /** A 404 for a model that the caller chose says nothing of the deployment. */
  private boolean isDown(String error) {
    return !lacksState(error)
        && switch (status) {
          case 401, 403 -> true;
          case 404 -> fixesModel;
          default -> status >= 500 || (status < 300 && SERVERS_FAULT.matcher(error).matches());
        };
  }

  private static boolean isMissingDeployment(String error) {
    return error.equals("DeploymentNotFound") || error.equals("model_not_found");
  }

  private static boolean turnsAway(Feedback feedback) {
    return feedback instanceof Feedback.Throttled
        || feedback instanceof Feedback.Overloaded
        || feedback instanceof Feedback.Refused
        || feedback instanceof Feedback.Down;
  }
}
