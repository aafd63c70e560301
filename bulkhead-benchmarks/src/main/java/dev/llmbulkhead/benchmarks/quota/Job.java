package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.quota.Demand;
import java.util.random.RandomGenerator;

/**
 * One call that a client wants to make.
 *
 * @param input the prompt's real tokens, which no client knows in advance
 * @param estimate what an estimator makes of the prompt
 * @param output the tokens that the model will produce
 * @param streamed whether the headers come with the first token and not the last
 * @param prompt what a cache can know of it
 */
record Job(
    long characters,
    long input,
    long estimate,
    long cap,
    long output,
    boolean streamed,
    Prompt prompt) {
  Job(long characters, long input, long estimate, long cap, long output, boolean streamed) {
    this(characters, input, estimate, cap, output, streamed, Prompt.UNIQUE);
  }

  /** Returns a streamed call whose cap is the next power of two from 256. Estimates are 10% out. */
  static Job of(long input, long output, Prompt prompt, RandomGenerator random) {
    long characters = (long) (4 * input * Mix.noise(random));
    long cap = Math.max(256, 2 * Long.highestOneBit(output));
    return new Job(
        characters, input, (long) (input * Mix.noise(random)), cap, output, true, prompt);
  }

  Job unstreamed() {
    return new Job(characters, input, estimate, cap, output, false, prompt);
  }

  Job uncached() {
    return new Job(characters, input, estimate, cap, output, streamed);
  }

  Demand demand() {
    return demand(0);
  }

  /** A provider that knows a prefix knows its tokens, so only the rest is a guess. */
  Demand demand(long cached) {
    return new Demand(
        4 * cached + characters * (input - cached) / Math.max(1, input), input, cached, cap);
  }

  Reservation reservation() {
    return Reservation.of(estimate, cap);
  }

  TokenUsage usage() {
    return TokenUsage.of(input, output);
  }
}
