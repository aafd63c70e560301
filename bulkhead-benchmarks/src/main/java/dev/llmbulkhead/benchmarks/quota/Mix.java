package dev.llmbulkhead.benchmarks.quota;

import java.util.random.RandomGenerator;

/** A distribution of calls. Estimates err by 10% a call, and lean one way in each mix. */
enum Mix {
  /** Streamed prose, from 50 to 8,000 tokens, that we estimate 5% low. */
  CHAT(4.3, 0.95, true) {
    @Override
    long input(RandomGenerator random) {
      return Math.clamp((long) (700 * Math.exp(random.nextGaussian())), 50, 8000);
    }
  },

  /** Code, not streamed: mostly small, one in twenty up to 20,000 tokens, estimated 5% high. */
  DOCUMENTS(3.5, 1.05, false) {
    @Override
    long input(RandomGenerator random) {
      double kind = random.nextDouble();
      return kind < 0.8
          ? random.nextLong(100, 1500)
          : kind < 0.95 ? random.nextLong(2000, 8000) : random.nextLong(10_000, 20_000);
    }
  };

  private final double charactersPerToken;
  private final double estimateBias;
  private final boolean streamed;

  Mix(double charactersPerToken, double estimateBias, boolean streamed) {
    this.charactersPerToken = charactersPerToken;
    this.estimateBias = estimateBias;
    this.streamed = streamed;
  }

  abstract long input(RandomGenerator random);

  Job next(RandomGenerator random) {
    long input = input(random);
    long cap = 256L << random.nextInt(4);
    return new Job(
        (long) (input * charactersPerToken * noise(random)),
        input,
        (long) (input * estimateBias * noise(random)),
        cap,
        Math.clamp((long) (150 * Math.exp(random.nextGaussian())), 1, cap),
        streamed);
  }

  static double noise(RandomGenerator random) {
    return Math.exp(0.1 * random.nextGaussian());
  }
}
