package dev.llmbulkhead.benchmarks.harness;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Times the benchmarks of one class, each once, in JVMs of their own. */
final class JmhTimer implements Timer {
  private final Class<?> benchmarks;
  private final Settings settings;
  private final Map<Trial, Timing> timings = new HashMap<>();

  JmhTimer(Class<?> benchmarks, Settings settings) {
    this.benchmarks = benchmarks;
    this.settings = settings;
  }

  @Override
  public Timing time(Trial trial) {
    return timings.computeIfAbsent(trial, this::run);
  }

  String method() {
    return ("JMH means with 99.9%% confidence intervals. Forks: %d, each with %d warm-up and %d"
            + " measured iterations of %d ms.")
        .formatted(settings.forks(), settings.warmups(), settings.iterations(), settings.millis());
  }

  private Timing run(Trial trial) {
    String name = benchmarks.getName() + "." + trial.method();
    var options =
        new OptionsBuilder()
            .include("^" + Pattern.quote(name) + "$")
            .mode(Mode.AverageTime)
            .timeUnit(NANOSECONDS)
            .threads(trial.threads())
            .forks(settings.forks())
            .warmupIterations(settings.warmups())
            .warmupTime(TimeValue.milliseconds(settings.millis()))
            .measurementIterations(settings.iterations())
            .measurementTime(TimeValue.milliseconds(settings.millis()))
            .jvmArgsPrepend("--sun-misc-unsafe-memory-access=allow")
            // A fixed heap, so that nobody's allocation is timed together with page faults.
            .jvmArgsAppend("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch")
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT);
    trial.params().forEach(options::param);
    try {
      RunResult result = new Runner(options.build()).runSingle();
      var time = result.getPrimaryResult();
      System.err.printf(
          "  %s, %d threads %s: %s%n", trial.method(), trial.threads(), trial.params(), time);
      return new Timing(time.getScore(), time.getScoreError());
    } catch (RunnerException e) {
      throw new IllegalStateException("JMH could not run " + name + " " + trial.params(), e);
    }
  }
}
