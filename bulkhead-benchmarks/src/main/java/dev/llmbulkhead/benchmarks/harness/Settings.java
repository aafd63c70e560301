package dev.llmbulkhead.benchmarks.harness;

import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * What to run and for how long, from the system properties {@code bench} and {@code bench.*}.
 *
 * @param topics picks topics by name
 * @param rows picks the rows of comparisons by their work
 * @param quick whether to run briefly, for a first look
 * @param millis the length of each JMH iteration
 */
public record Settings(
    String topics, String rows, boolean quick, int forks, int warmups, int iterations, int millis) {

  static Settings fromSystemProperties() {
    boolean quick = Boolean.parseBoolean(System.getProperty("bench.quick"));
    return new Settings(
        System.getProperty("bench", ""),
        System.getProperty("bench.rows", ""),
        quick,
        number("bench.forks", 1),
        number("bench.warmups", 3),
        number("bench.iterations", quick ? 3 : 5),
        number("bench.millis", quick ? 200 : 500));
  }

  /** Tells whether results go into the manual. Those of a quick or partial run are only printed. */
  public boolean publishes() {
    return !quick && rows.isEmpty();
  }

  /** Returns the manual's folder, where an experiment that publishes may also put a chart. */
  public Path docs() {
    return Path.of("docs");
  }

  static boolean picks(String regex, String name) {
    return Pattern.compile(regex, Pattern.CASE_INSENSITIVE).matcher(name).find();
  }

  private static int number(String property, int otherwise) {
    String value = System.getProperty(property, "");
    return value.isEmpty() ? otherwise : Integer.parseInt(value);
  }
}
