package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.ACCEPTED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import java.util.function.BooleanSupplier;

/** Sends calls of 100 tokens through a pace. */
abstract class PaceRig {
  final Sends sends = new Sends();
  final Pace pace = new Pace();
  long now = at(0);
  int served;
  boolean limitNamed;

  void send(boolean fails) {
    Send send = sends.next(now, 100);
    pace.book(send);
    send.fate = fails ? THROTTLED : ACCEPTED;
    send.named = limitNamed ? Meter.REQUESTS : null;
    pace.count(send, send.number, now);
    served += fails ? 0 : 1;
  }

  /** Sends calls that do not ask the pace. */
  void flood(int perSecond, int seconds, BooleanSupplier fails) {
    for (int i = 0; i < perSecond * seconds; i++) {
      now += Nanos.SECOND / perSecond;
      pace.delay(NONE, now);
      send(fails.getAsBoolean());
    }
  }

  void sendInTurn(boolean fails) {
    now += Math.max(pace.delay(WAITS, now), Nanos.SECOND / 500);
    send(fails);
  }

  /** Sends calls as fast as the pace allows, and returns how many a second were served. */
  double drive(double seconds, BooleanSupplier fails) {
    int before = served;
    for (long end = now + Sends.lasting(seconds); now < end; ) {
      sendInTurn(fails.getAsBoolean());
    }
    return (served - before) / seconds;
  }

  double drive(double seconds) {
    return drive(seconds, () -> false);
  }

  /** Fails calls until the pace is cut, and returns how many that took. */
  int surge() {
    double before = perSecond();
    int errors = 0;
    for (; errors < 30 && perSecond() >= before; errors++) {
      sendInTurn(true);
    }
    return errors;
  }

  double perSecond() {
    return pace.isActive(now) ? pace.rate().amount() / 60.0 : Double.MAX_VALUE;
  }

  void surgeAt20ASecond() {
    flood(20, 10, () -> false);
    surge();
  }

  /** Returns the rate that was served up to a second surge. */
  double measure() {
    surgeAt20ASecond();
    double mean = drive(5);
    surge();
    return mean;
  }

  boolean holdsTheNext(Leeway leeway) {
    sendInTurn(false);
    return pace.delay(leeway, now) > 0;
  }
}
