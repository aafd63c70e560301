package dev.llmbulkhead.benchmarks.requests;

import com.sun.management.ThreadMXBean;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.requests.TimedClient.Ask;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.ToDoubleFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A whole call over loopback through each client: bare, adapted and wrapped by hand.
 *
 * <p>What is wanted is a difference of microseconds between calls whose own time drifts by more
 * than that from one JVM to the next. So the three take turns in one JVM, and not in JMH's forks.
 */
public final class AdaptedCall implements Experiment {
  private static final int OUTPUT_TOKENS = 200;
  private static final int CALLS_FOR_ALLOCATION = 21;
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private record Shape(String name, int promptBytes, boolean streamed, int warmUpPercent) {}

  /** What each way adds to a bare call. */
  private record Added(
      double adapterMicros, double wrapperMicros, double adapterKb, double wrapperKb) {
    @Override
    public String toString() {
      return Math.round(adapterMicros) + " / " + Math.round(wrapperMicros);
    }
  }

  /** Small calls run the same code as large ones, and warm it up soonest. */
  private static final List<Shape> SHAPES =
      List.of(
          new Shape("200 B", 200, false, 55),
          new Shape("100 KB", 100 << 10, false, 10),
          new Shape("200 B, streamed", 200, true, 30),
          new Shape("100 KB, streamed", 100 << 10, true, 5));

  @Override
  public String title() {
    return "A call through an adapter";
  }

  @Override
  public String description() {
    return """
    One blocking call over loopback, to a server that answers at once with 200 tokens. Cells are **the µs that our adapter
    adds / that a lean wrapper adds**, by the size of the prompt. The wrapper parses the request, takes characters ÷ 4 from
    Bucket4j and a slot from Resilience4j, and parses only the events that state usage. It is handed the bytes for free,
    and reads no headers. Callers are platform threads, whose reads of openai-java's replies move to a virtual thread so
    that a cancel can end them.
    """;
  }

  @Override
  public int order() {
    return 60;
  }

  @Override
  public Table run(Settings settings) throws Exception {
    Duration warmUp = Duration.ofSeconds(settings.quick() ? 1 : 13);
    Duration each = Duration.ofMillis(settings.quick() ? 200 : 1_000);
    var table =
        new Table(
            Stream.concat(Stream.of("Client"), SHAPES.stream().map(Shape::name))
                .toArray(String[]::new));
    var all = new ArrayList<Added>();
    Pattern wanted = Pattern.compile(settings.rows(), Pattern.CASE_INSENSITIVE);
    try (var provider =
        SimulatedProvider.builder().outputTokens(OUTPUT_TOKENS).withoutRecording().start()) {
      for (TimedClient client : TimedClient.values()) {
        if (wanted.matcher(client.title).find()) {
          List<Added> row = measure(client, provider, warmUp, each);
          table.row(Stream.concat(Stream.of(client.title), row.stream()).toArray());
          all.addAll(row);
          if (client == TimedClient.OPENAI) {
            var call = new FutureTask<>(() -> measure(client, provider, warmUp, each));
            Thread.startVirtualThread(call);
            String title = client.title + ", virtual thread";
            table.row(Stream.concat(Stream.of(title), call.get().stream()).toArray());
          }
        }
      }
    }
    return table
        .note(
            """
            Bare, adapted and wrapped calls take turns for %d ms a cell, after %d s of warm-up a client; times are medians of
            the differences. An adapter allocates %s KB more, the wrapper %s.
            """
                .formatted(
                    each.toMillis(),
                    warmUp.toSeconds(),
                    range(all, Added::adapterKb, "%.0f"),
                    range(all, Added::wrapperKb, "%.0f")))
        .headline(
            "Time added to a call",
            range(all, added -> Math.round(added.adapterMicros()), "%.0f") + " µs",
            "A lean wrapper: "
                + range(all, added -> Math.round(added.wrapperMicros()), "%.0f")
                + " µs");
  }

  private static String range(List<Added> all, ToDoubleFunction<Added> figure, String format) {
    var seen = all.stream().mapToDouble(figure).summaryStatistics();
    return String.format(Locale.ROOT, format + " to " + format, seen.getMin(), seen.getMax());
  }

  private static List<Added> measure(
      TimedClient client, SimulatedProvider provider, Duration warmUp, Duration each)
      throws Exception {
    List<Trial> trials = new ArrayList<>();
    for (Shape shape : SHAPES) {
      trials.add(new Trial(client, shape, new CannedServer(provider.uri())));
    }
    for (int round = 0; round < 4; round++) {
      for (Trial trial : trials) {
        trial.warmUp(warmUp.multipliedBy(trial.shape.warmUpPercent).dividedBy(4 * 100));
      }
    }
    var added = new ArrayList<Added>();
    for (Trial trial : trials) {
      try (trial) {
        List<long[]> turns = trial.takeTurns(each);
        double bareKb = trial.kilobytes(Trial.BARE);
        added.add(
            new Added(
                microsAboveBare(turns, Trial.ADAPTED),
                microsAboveBare(turns, Trial.WRAPPED),
                trial.kilobytes(Trial.ADAPTED) - bareKb,
                trial.kilobytes(Trial.WRAPPED) - bareKb));
      }
    }
    return added;
  }

  private static double microsAboveBare(List<long[]> turns, int way) {
    long[] sorted =
        turns.stream().mapToLong(turn -> turn[way] - turn[Trial.BARE]).sorted().toArray();
    return sorted[sorted.length / 2] / 1e3;
  }

  /** One request, and the three ways to send it. */
  private static final class Trial implements AutoCloseable {
    static final int BARE = 0;
    static final int ADAPTED = 1;
    static final int WRAPPED = 2;

    final Shape shape;
    private final CannedServer server;
    private final LlmBulkhead bulkhead;
    private final List<Callable<?>> ways;
    private final Random random = new Random(1);

    Trial(TimedClient client, Shape shape, CannedServer server) throws Exception {
      this.shape = shape;
      this.server = server;
      bulkhead = LlmBulkhead.builder(client.model, 25).tokenBudget(1_000_000_000).build();
      var ask =
          new Ask(
              server.uri(), client.model, Prose.text(shape.promptBytes, random), shape.streamed);
      Callable<?> bare = client.open(ask, null);
      bare.call();
      var wrapper = new HandWrittenWrapper(server.request(), server.replyObjects());
      // Each has a client of its own, so that none finds its connection warmer than another.
      Callable<?> unwrapped = client.open(ask, null);
      ways = List.of(bare, client.open(ask, bulkhead), () -> wrapper.call(unwrapped));
    }

    /** The adapted call runs all of the bare one's code too, so it gets most of the time. */
    void warmUp(Duration length) throws Exception {
      var _ = takeTurns(length.dividedBy(4));
      long end = System.nanoTime() + length.toNanos() * 3 / 4;
      while (System.nanoTime() - end < 0) {
        ways.get(ADAPTED).call();
      }
    }

    /** Returns the nanoseconds of each way in each turn. */
    List<long[]> takeTurns(Duration length) throws Exception {
      List<long[]> turns = new ArrayList<>();
      List<Integer> order = new ArrayList<>(List.of(BARE, ADAPTED, WRAPPED));
      for (long began = System.nanoTime(); System.nanoTime() - began < length.toNanos(); ) {
        Collections.shuffle(order, random);
        long[] nanos = new long[ways.size()];
        for (int way : order) {
          long start = System.nanoTime();
          ways.get(way).call();
          nanos[way] = System.nanoTime() - start;
        }
        turns.add(nanos);
      }
      return turns;
    }

    double kilobytes(int way) throws Exception {
      long[] bytes = new long[CALLS_FOR_ALLOCATION];
      for (int i = 0; i < bytes.length; i++) {
        long before = THREADS.getTotalThreadAllocatedBytes();
        ways.get(way).call();
        bytes[i] = THREADS.getTotalThreadAllocatedBytes() - before;
      }
      Arrays.sort(bytes);
      return bytes[bytes.length / 2] / 1e3;
    }

    @Override
    public void close() throws IOException {
      server.close();
      var counters = bulkhead.stats().counters();
      if (counters.consumedTokens() < (counters.admitted() - 1) * OUTPUT_TOKENS
          || counters.admitted() == 0) {
        throw new IllegalStateException("The adapter has not read every reply's usage");
      }
    }
  }
}
