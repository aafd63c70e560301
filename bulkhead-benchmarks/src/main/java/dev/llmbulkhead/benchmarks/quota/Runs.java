package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.benchmarks.harness.Settings;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The simulations behind one cell of a table: every mix, with several seeds.
 *
 * @param learning whether the first minute's 429s are left out
 */
record Runs(Account account, Simulation.Twist twist, boolean learning, Settings settings) {
  private static final int MINUTES = 20;

  static String method(Settings settings) {
    return "Each figure is the worst of %d runs of %d minutes; use is counted after the first."
        .formatted(seeds(settings) * Mix.values().length, MINUTES);
  }

  private static int seeds(Settings settings) {
    return settings.quick() ? 1 : 3;
  }

  Outcome bulkhead(BulkheadBuilder builder) {
    return worst(link -> new BulkheadClient(link, account, builder.timeSource(link.time())));
  }

  Outcome retrying() {
    return worst(link -> new RetryingClient(link, RetryingClient.SDK_RETRIES));
  }

  Outcome bucket4j() {
    return worst(link -> Bucket4jGate.client(link, account));
  }

  private Outcome worst(Function<Link, Client> client) {
    return Arrays.stream(Mix.values())
        .flatMap(
            mix ->
                IntStream.rangeClosed(101, 100 + seeds(settings))
                    .mapToObj(seed -> new Simulation(account, mix, twist, MINUTES, seed)))
        .map(simulation -> simulation.run(client, learning))
        .reduce(Outcome::worst)
        .orElseThrow();
  }
}
