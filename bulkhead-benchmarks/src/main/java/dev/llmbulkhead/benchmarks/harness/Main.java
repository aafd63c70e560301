package dev.llmbulkhead.benchmarks.harness;

import java.util.ArrayList;
import java.util.List;

/** Runs the chosen topics, prints their sections and writes them into the manual. */
public final class Main {
  private Main() {}

  /** Runs from the root of the checkout, and takes its {@link Settings} from system properties. */
  public static void main(String[] args) throws Exception {
    var settings = Settings.fromSystemProperties();
    List<Topic> all = Topics.all();
    List<String> names = all.stream().map(Topics::nameOf).toList();
    List<Topic> chosen =
        all.stream().filter(t -> Settings.picks(settings.topics(), Topics.nameOf(t))).toList();
    if (chosen.isEmpty()) {
      System.err.println("No topic matches '" + settings.topics() + "'. The topics are " + names);
      System.exit(2);
    }

    var page = new PerformancePage(settings.docs().resolve("performance.md"), names);
    var failed = new ArrayList<String>();
    for (Topic topic : chosen) {
      String name = Topics.nameOf(topic);
      System.err.println("Running " + name);
      try {
        String section = section(topic, settings);
        System.out.println("\n" + section);
        if (settings.publishes()) {
          page.publish(name, section);
        }
      } catch (Exception e) {
        // A full run is long: let the other topics finish.
        System.getLogger(name).log(System.Logger.Level.ERROR, name + " failed", e);
        failed.add(name);
      }
    }
    if (!failed.isEmpty()) {
      System.err.println("These topics failed, and keep their old figures: " + failed);
    }
    System.exit(failed.isEmpty() ? 0 : 1);
  }

  private static String section(Topic topic, Settings settings) throws Exception {
    Table table =
        switch (topic) {
          case Experiment experiment -> experiment.run(settings);
          case Comparison comparison -> compare(comparison, settings);
        };
    table.note(
        "Measured on %s. To repeat: `mvn -q -Pbench package -Dbench=%s`."
            .formatted(Machine.describe(), Topics.nameOf(topic)));
    return "## %s\n\n%s\n\n%s"
        .formatted(topic.title(), topic.description().strip(), table.markdown());
  }

  private static Table compare(Comparison comparison, Settings settings) {
    var timer = new JmhTimer(comparison.getClass(), settings);
    List<Row> rows =
        comparison.rows().stream().filter(r -> Settings.picks(settings.rows(), r.work)).toList();
    return ComparisonTable.of(rows, timer).note(timer.method());
  }
}
