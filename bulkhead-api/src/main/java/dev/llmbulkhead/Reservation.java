package dev.llmbulkhead;

import dev.llmbulkhead.spi.Checks;

/**
 * The tokens set aside for a call before it is sent.
 *
 * @param input the estimated size of the whole prompt
 * @param maxOutput the most that the model may generate
 */
public record Reservation(long input, long maxOutput) {
  /** Checks that both figures are from 0 to 10^12. */
  public Reservation {
    Checks.tokens("input", input);
    Checks.tokens("maxOutput", maxOutput);
  }

  /** Returns a reservation of {@code input} plus {@code maxOutput} tokens. */
  public static Reservation of(long input, long maxOutput) {
    return new Reservation(input, maxOutput);
  }

  /** Returns input plus maximum output. */
  public long total() {
    return input + maxOutput;
  }
}
