package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * A provider on a rig's clock, whose answers a test scripts. Errors are quick and successes slow.
 */
final class Provider {
  private static final Duration ERROR_TIME = Duration.ofMillis(50);
  private static final Duration SUCCESS_TIME = Duration.ofSeconds(2);

  private final Rig rig;

  /** Gives a call's feedback. Any verdict among it means that the call failed. */
  Function<Permit, List<Feedback>> script = _ -> List.of();

  int sent;
  int served;
  final List<Rejection> refusals = new ArrayList<>();

  Provider(Rig rig) {
    this.rig = rig;
  }

  /** Makes it answer every call in this way. */
  Provider answering(Feedback... feedback) {
    script = _ -> List.of(feedback);
    return this;
  }

  void call(CallOptions options) {
    var _ = rig.enqueue(options).thenAccept(admission -> send(admission));
  }

  /** Makes calls at even intervals. */
  void load(CallOptions options, double perSecond, double seconds) {
    for (int i = 0; i < perSecond * seconds; i++) {
      call(options);
      rig.pass(1 / perSecond);
    }
  }

  /** Lets the calls in flight end, and starts counting anew. */
  void settle() {
    rig.time.advance(SUCCESS_TIME);
    sent = 0;
    served = 0;
    refusals.clear();
  }

  private void send(Admission admission) {
    if (!(admission instanceof Permit permit)) {
      refusals.add((Rejection) admission);
      return;
    }
    List<Feedback> reply = script.apply(permit);
    boolean ok =
        reply.stream()
            .allMatch(each -> each instanceof Feedback.Limit || each instanceof Feedback.ChargedBy);
    sent++;
    served += ok ? 1 : 0;
    var _ =
        rig.time.schedule(
            ok ? SUCCESS_TIME : ERROR_TIME,
            () -> {
              reply.forEach(permit::feedback);
              permit.release();
            });
  }
}
