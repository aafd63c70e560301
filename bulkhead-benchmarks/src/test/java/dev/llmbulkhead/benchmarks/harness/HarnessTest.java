package dev.llmbulkhead.benchmarks.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.benchmarks.harness.Headlines.Headline;
import dev.llmbulkhead.benchmarks.harness.Timer.Timing;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openjdk.jmh.annotations.Benchmark;

class HarnessTest {
  @Test
  void aComparisonShowsBothTimes() {
    var timings = Map.of("ours", new Timing(40, 1.26), "slow", new Timing(20_000, 500));
    var rows = List.of(new Row("Work", "ours", "slow"));

    assertThat(ComparisonTable.of(rows, trial -> timings.get(trial.method())).markdown())
        .endsWith("| Work | 40.0 ± 1.3 ns | 20.0 ± 0.5 µs |\n");
  }

  @Test
  void publishingATopicLeavesTheRestOfThePage(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("page.md"), "# Title\n");
    var page = new PerformancePage(file, List.of("A", "B", "NeverRun"));
    page.publish("B", "b costs $1\n", "JVM 25.0.3");
    page.publish("A", "old\n", "JVM 25.0.3");
    page.publish("A", "new\n", "JVM 25.0.3");

    assertThat(file)
        .hasContent(
            """
            # Title

            Unless a section names another, the machine was JVM 25.0.3.

            <!-- topic A -->
            new
            <!-- end of A -->

            <!-- topic B -->
            b costs $1
            <!-- end of B -->
            """);
  }

  @Test
  void everySectionKeepsItsMachineThroughRerunsElsewhere(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("page.md"), "# Title\n");
    var page = new PerformancePage(file, List.of("A", "B", "C"));
    for (String topic : page.topicsInOrder()) {
      page.publish(topic, topic + "\n", "old");
    }

    page.publish("A", "A\n", "new");
    assertThat(file)
        .content()
        .contains("was old.", "A\n\nMeasured on new.")
        .doesNotContain("on old");

    page.publish("B", "B\n", "new");
    assertThat(file)
        .content()
        .contains("was new.", "C\n\nMeasured on old.")
        .doesNotContain("on new");

    page.publish("C", "C\n", "new");
    assertThat(file).content().contains("was new.").doesNotContain("old", "Measured");
  }

  @Test
  void aTopicReplacesOnlyItsOwnHeadlines(@TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("README.md"),
            "Before\n<!-- headlines -->\nstale\n<!-- end of headlines -->\nAfter\n");
    var headlines = new Headlines(file, List.of("Calls, served", "Waits"));
    headlines.publish("Waits", List.of(new Headline("Wait", "1 s", "2 s")));
    headlines.publish("Calls, served", List.of(new Headline("Old", "1", "2")));
    headlines.publish("Calls, served", List.of(new Headline("New", "3", "4")));

    assertThat(file)
        .hasContent(
            """
            Before
            <!-- headlines -->
            | Measured | llm-bulkhead | Beside |
            |---|---|---|
            | [New](docs/performance.md#calls-served) | 3 | 4 |
            | [Wait](docs/performance.md#waits) | 1 s | 2 s |

            <!-- end of headlines -->
            After
            """);
  }

  @Test
  void absentDataOrProgramsAreNamed() {
    assertThatThrownBy(() -> Settings.fromSystemProperties().data("recipes", "no-such-file"))
        .isInstanceOf(MissingInput.class)
        .hasMessageContainingAll("no-such-file", "-Dbench.recipes");
    assertThatThrownBy(() -> MissingInput.requireProgram("no-such-program"))
        .hasMessage("no-such-program is not on the PATH");
  }

  @Test
  void everyRowNamesBenchmarksThatExist() throws Exception {
    List<Topic> topics = Topics.all();
    assertThat(topics).extracting(Topics::nameOf).doesNotHaveDuplicates();
    for (Topic topic : topics) {
      if (topic instanceof Comparison comparison) {
        List<String> benchmarks =
            Arrays.stream(topic.getClass().getMethods())
                .filter(method -> method.isAnnotationPresent(Benchmark.class))
                .map(Method::getName)
                .toList();
        Timer check =
            trial -> {
              assertThat(trial.method()).as(Topics.nameOf(topic)).isIn(benchmarks);
              return new Timing(1, 0);
            };
        ComparisonTable.of(comparison.rows(), check);
      }
    }
  }
}
