package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.quota.Demand;

/**
 * One call that a client wants to make.
 *
 * @param input the prompt's real tokens, which no client knows in advance
 * @param estimate what an estimator makes of the prompt
 * @param output the tokens that the model will produce
 * @param streamed whether the headers come with the first token and not the last
 */
record Job(long characters, long input, long estimate, long cap, long output, boolean streamed) {
  Demand demand() {
    return Demand.of(characters, input, cap);
  }

  Reservation reservation() {
    return Reservation.of(estimate, cap);
  }

  TokenUsage usage() {
    return TokenUsage.of(input, output);
  }
}
