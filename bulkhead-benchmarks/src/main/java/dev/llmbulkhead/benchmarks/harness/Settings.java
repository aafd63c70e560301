package dev.llmbulkhead.benchmarks.harness;

import java.nio.file.Files;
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
        number("bench.warmups", quick ? 3 : 5),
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

  /**
   * Returns outside data: where the property {@code bench.OPTION} says, or else under this name in
   * the folder beside the checkout that tests read too.
   *
   * @throws MissingInput if it is not there
   */
  public Path data(String option, String usualName) {
    String given = System.getProperty("bench." + option, "");
    Path path = given.isEmpty() ? Path.of("..", "shared", "data", usualName) : Path.of(given);
    if (!Files.exists(path)) {
      throw new MissingInput(path + " does not exist; give the data as -Dbench." + option);
    }
    return path;
  }

  static boolean picks(String regex, String name) {
    return Pattern.compile(regex, Pattern.CASE_INSENSITIVE).matcher(name).find();
  }

  private static int number(String property, int otherwise) {
    String value = System.getProperty(property, "");
    return value.isEmpty() ? otherwise : Integer.parseInt(value);
  }
}
