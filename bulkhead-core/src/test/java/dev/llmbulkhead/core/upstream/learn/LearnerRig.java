package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.OVERLOADED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.TOKENS;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;

/** Sends calls through a learner and tells it their replies. Times are in seconds. */
abstract class LearnerRig {
  final Learner learner = new Learner();
  double now;

  Send send(long input) {
    return learner.send(price(input), null, at(now));
  }

  void end(Send send) {
    learner.ended(send, QuotaCost.NONE, at(now));
  }

  /** Reports on a limit that gains 1,000 tokens a second, and returns what is now left of it. */
  long hear(Send send, long remaining) {
    return hear(send, Feedback.limit(TOKENS, 60_000, remaining));
  }

  long hear(Send send, Feedback.Limit limit) {
    return learner.read(limit, send, at(now)).available();
  }

  void call(long input, long remaining) {
    Send send = send(input);
    hear(send, remaining);
    end(send);
  }

  void throttle(Send send, double wait) {
    learner.throttled(Feedback.throttled(Duration.ofNanos(Sends.lasting(wait))), send, at(now));
    end(send);
  }

  double delay(long input, Leeway leeway) {
    return learner.delay(price(input), QuotaCost.NONE, null, leeway, at(now)) / 1e9;
  }

  double statedWait(long input, Leeway leeway) {
    return learner.statedWait(price(input), QuotaCost.NONE, null, leeway, at(now)) / 1e9;
  }

  long left() {
    return learner.levels(at(now)).getFirst().available();
  }

  static Feedback.Limit daily(Meter meter, long remaining) {
    return Feedback.limit(meter, 100_000, remaining).withPeriod(Duration.ofDays(1));
  }

  void sendUntil(double second, Send.Fate fate) {
    do {
      now += Math.max(0.02, delay(1_000, WAITS));
      Send send = send(1_000);
      if (fate == THROTTLED) {
        learner.throttled(Feedback.throttled(), send, at(now));
      } else if (fate == OVERLOADED) {
        learner.overloaded(send, at(now));
      }
      end(send);
    } while (now < second);
  }
}
