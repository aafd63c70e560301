package dev.llmbulkhead.core.upstream.capacity;

/**
 * The seconds that a token of input and one of output take, and so the part of a call's time that
 * its own size explains.
 *
 * <p>It is a least-squares fit of the differences between calls that were sent one after the other.
 * Those met the same queue, which so drops out of the fit however it grows or shrinks.
 */
final class TokenTimes {
  /** The weight that a pair keeps when the next comes. */
  private static final double KEPT = 0.995;

  /** Sizes that differ by less than this many tokens say little, and leave the rate near 0. */
  private static final double PRIOR = 5 * 5;

  private static final double SHORT_REPLY = 50;

  /** A call whose own tokens take this many seconds counts half, since their time is uncertain. */
  private static final double HALF_WEIGHT = 4;

  private double inIn;
  private double inOut;
  private double outOut;
  private double inTime;
  private double outTime;
  private double timeTime;
  private double pairs;
  private double perInput;
  private double perOutput;

  void compare(Timing one, Timing next) {
    // The pace changes during a long reply, so the error grows with its length.
    double error = 1 + (one.output() + next.output()) / SHORT_REPLY;
    double in = (one.input() - next.input()) / error;
    double out = (one.output() - next.output()) / error;
    double time = (one.seconds() - next.seconds()) / error;
    inIn = KEPT * inIn + in * in;
    inOut = KEPT * inOut + in * out;
    outOut = KEPT * outOut + out * out;
    inTime = KEPT * inTime + in * time;
    outTime = KEPT * outTime + out * time;
    timeTime = KEPT * timeTime + time * time;
    pairs = KEPT * pairs + 1;
    fit();
  }

  private void fit() {
    double in = 1.001 * inIn + PRIOR;
    double out = 1.001 * outOut + PRIOR;
    double determinant = in * out - inOut * inOut;
    double forInput = (inTime * out - outTime * inOut) / determinant;
    double forOutput = (outTime * in - inTime * inOut) / determinant;
    double noise = (timeTime - forInput * inTime - forOutput * outTime) / Math.max(0.1, pairs - 2);
    perInput = beyondChance(forInput, noise * out / determinant);
    perOutput = beyondChance(forOutput, noise * in / determinant);
  }

  /** Among calls of nearly one size, a rate that chance has given would explain a queue away. */
  private static double beyondChance(double rate, double variance) {
    return rate > 0 ? Math.max(0, rate - 4 * variance / rate) : 0;
  }

  /** Returns the seconds that a call would have taken with no queue. */
  double explained(Timing call) {
    return perInput * call.input() + perOutput * call.output();
  }

  /** Returns the seconds of a call's time that its own tokens do not explain. */
  double delay(Timing call) {
    return call.seconds() - explained(call);
  }

  /** Returns how far a call's delay is to be believed, from 0 to 1. */
  double weight(Timing call) {
    double doubt = explained(call) / HALF_WEIGHT;
    return 1 / (1 + doubt * doubt);
  }
}
