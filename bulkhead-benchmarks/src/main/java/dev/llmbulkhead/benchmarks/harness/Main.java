package dev.llmbulkhead.benchmarks.harness;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Runs the chosen topics, prints their sections and writes them into the manual. */
public final class Main {
  /** The loads cause refusals on purpose, whose log would bury the results. */
  private static final Logger LIBRARY_LOG = Logger.getLogger("dev.llmbulkhead");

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

    LIBRARY_LOG.setLevel(Level.SEVERE);
    var page = new PerformancePage(settings.docs().resolve("performance.md"), names);
    var headlines = new Headlines(Path.of("README.md"), all.stream().map(Topic::title).toList());
    var skipped = new ArrayList<String>();
    var failed = new ArrayList<String>();
    for (Topic topic : chosen) {
      String name = Topics.nameOf(topic);
      System.err.println("Running " + name);
      try {
        Table table = run(topic, settings);
        String section =
            "## %s\n\n%s\n\n%s"
                .formatted(topic.title(), topic.description().strip(), table.markdown());
        System.out.println("\n" + section);
        if (settings.publishes()) {
          page.publish(name, section, Machine.describe());
          headlines.publish(topic.title(), table.headlines());
        }
      } catch (MissingInput missing) {
        skipped.add(name + " was not run, and keeps its section: " + missing.getMessage());
      } catch (Exception | LinkageError e) {
        // A full run is long: let the other topics finish.
        System.getLogger(name).log(System.Logger.Level.ERROR, name + " failed", e);
        failed.add(name);
      }
    }
    skipped.forEach(System.err::println);
    if (!failed.isEmpty()) {
      System.err.println("These topics failed, and keep their old figures: " + failed);
    }
    System.exit(failed.isEmpty() ? 0 : 1);
  }

  private static Table run(Topic topic, Settings settings) throws Exception {
    return switch (topic) {
      case Experiment experiment -> experiment.run(settings);
      case Comparison comparison -> compare(comparison, settings);
    };
  }

  private static Table compare(Comparison comparison, Settings settings) {
    var timer = new JmhTimer(comparison.getClass(), settings);
    List<Row> rows =
        comparison.rows().stream().filter(r -> Settings.picks(settings.rows(), r.work())).toList();
    return ComparisonTable.of(rows, timer).note(timer.method());
  }
}
