package dev.llmbulkhead.benchmarks.harness;

import java.math.BigDecimal;
import java.math.RoundingMode;

/**
 * What we aim for against a peer.
 *
 * @param speedUp the least that the peer's time over ours may be
 */
public record Target(double speedUp, String text) {
  /** We are at least this many times as fast as the peer. */
  public static Target timesFaster(double times) {
    return new Target(times, "≥ " + plain(times) + "×");
  }

  /** We take at most this many times the peer's time. */
  public static Target timeWithin(double times) {
    return new Target(1 / times, "≤ " + plain(times) + "× its time");
  }

  private static String plain(double value) {
    return BigDecimal.valueOf(value)
        .setScale(2, RoundingMode.HALF_UP)
        .stripTrailingZeros()
        .toPlainString();
  }
}
