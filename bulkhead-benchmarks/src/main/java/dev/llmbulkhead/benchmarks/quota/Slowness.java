package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.QueueingServer.Work;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.DoubleUnaryOperator;
import java.util.random.RandomGenerator;

/**
 * A hosted API that serves every call, and whose latency has nothing to do with our load.
 *
 * @param firstToken the median seconds to the first token, at each second of the trouble
 * @param spread the standard deviation of that time's logarithm
 * @param pace how many times longer than usual a token takes, at each second
 */
record Slowness(
    String name, DoubleUnaryOperator firstToken, double spread, DoubleUnaryOperator pace) {
  private static final double USUAL = 0.5;

  static final List<Slowness> ALL =
      List.of(
          new Slowness("First tokens after 2 s, with a long tail", _ -> 2, 1, _ -> 1),
          new Slowness(
              "First tokens after 8 s, from the second minute",
              t -> t < 60 ? USUAL : 8,
              0.3,
              _ -> 1),
          new Slowness(
              "First tokens after 5 s, every other minute",
              t -> t % 120 < 60 ? USUAL : 5,
              0.3,
              _ -> 1),
          new Slowness(
              "First tokens after 10 s, for 10 s of each minute",
              t -> t % 60 < 50 ? USUAL : 10,
              0.3,
              _ -> 1),
          new Slowness("First tokens a second later each minute", t -> USUAL + t / 60, 0.3, _ -> 1),
          new Slowness(
              "All tokens up to three times as slow, in waves",
              t -> USUAL * wave(t),
              0.5,
              Slowness::wave),
          new Slowness(
              "First tokens after exactly 4 s and 12 s, by turns",
              t -> t % 80 < 40 ? 4 : 12,
              0,
              _ -> 1),
          new Slowness(
              "First tokens that swing between 0.5 s and 9.5 s",
              t -> 5 - 4.5 * Math.cos(t / 15),
              0.3,
              _ -> 1));

  private static double wave(double second) {
    return 2 - Math.cos(second / 30);
  }

  /** Returns the result of each set-up: the worse of streamed and not. */
  Map<HarmTrial.SetUp, HarmTrial.Result> run(double perSecond, int together, long seed) {
    var results = new EnumMap<HarmTrial.SetUp, HarmTrial.Result>(HarmTrial.SetUp.class);
    for (HarmTrial.SetUp setUp : HarmTrial.SetUp.values()) {
      results.put(
          setUp,
          run(setUp, perSecond, together, 10, true, seed)
              .worst(run(setUp, perSecond, together, 10, false, seed)));
    }
    return results;
  }

  /** Plays the loads of {@link HarmTrial} to a bulkhead that adapts its concurrency. */
  HarmTrial.Result run(
      HarmTrial.SetUp setUp,
      double perSecond,
      int together,
      int minutes,
      boolean streamed,
      long seed) {
    var time = new SimulatedTime();
    var random = new SplittableRandom(seed);
    BulkheadBuilder builder = setUp.builder(perSecond).adaptiveConcurrency().timeSource(time);
    Doorman doorman = Doorman.of(builder.build(), streamed);
    long offered = 0;
    long offeredAfter = 0;
    long[] served = {0};
    long[] promptAfter = {0};
    while (time.elapsed().toMinutes() < minutes + 2) {
      time.advance(
          Duration.ofNanos((long) (1e9 * together / perSecond * random.nextExponential())));
      long at = time.nanoTime();
      boolean after = time.elapsed().toMinutes() > minutes;
      for (int i = 0; i < together; i++) {
        offered++;
        offeredAfter += after ? 1 : 0;
        doorman.offer(
            (i % 2 == 0 ? Mix.CHAT : Mix.DOCUMENTS).next(random),
            work -> {
              served[0]++;
              promptAfter[0] +=
                  after && time.nanoTime() - at <= HarmTrial.NORMAL_WAIT.toNanos() ? 1 : 0;
              serve(work, time, time.elapsed().toMinutes() < minutes, random);
            });
      }
    }
    time.advance(Duration.ofMinutes(1));
    return new HarmTrial.Result((double) served[0] / offered, promptAfter[0] == offeredAfter);
  }

  private void serve(Work work, SimulatedTime time, boolean troubled, RandomGenerator random) {
    double now = time.nanoTime() / 1e9;
    double median = troubled ? firstToken.applyAsDouble(now) : USUAL;
    double first = median * Math.exp(spread * random.nextGaussian()) + work.input() * 5e-5;
    double perToken =
        0.015 * (troubled ? pace.applyAsDouble(now) : 1) * Math.exp(0.2 * random.nextGaussian());
    time.schedule((long) (1e9 * first), work.onFirstToken());
    time.schedule((long) (1e9 * (first + perToken * work.output())) + 1, work.onEnd());
  }
}
