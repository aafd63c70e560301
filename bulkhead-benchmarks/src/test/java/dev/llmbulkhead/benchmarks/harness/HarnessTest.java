package dev.llmbulkhead.benchmarks.harness;

import static org.assertj.core.api.Assertions.assertThat;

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
  void aComparisonShowsWhichTargetsAreMet() {
    var timings =
        Map.of(
            "ours", new Timing(40, 1.26, 130),
            "slow", new Timing(20_000, 500, 1024),
            "fast", new Timing(19, 1, 0));
    var row =
        Row.of("Work", "ours")
            .against("Slow", "slow", Target.timesFaster(2))
            .against("Fast", "fast", Target.timeWithin(2));

    assertThat(ComparisonTable.of(List.of(row), trial -> timings.get(trial.method())).markdown())
        .endsWith(
            """
            | Work | 1 | **llm-bulkhead** | 40.0 ± 1.3 ns | 130 |  |  |
            |  |  | Slow | 20.0 ± 0.5 µs | 1,024 | 500× | ≥ 2×: met |
            |  |  | Fast | 19.0 ± 1.0 ns | 0 | 0.48× | ≤ 2× its time: **missed** |
            """);
  }

  @Test
  void publishingATopicLeavesTheRestOfThePage(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("page.md"), "# Title\n");
    var page = new PerformancePage(file, List.of("A", "B", "NeverRun"));
    page.publish("B", "b costs $1\n");
    page.publish("A", "old\n");
    page.publish("A", "new\n");

    assertThat(file)
        .hasContent(
            """
            # Title

            <!-- topic A -->
            new
            <!-- end of A -->

            <!-- topic B -->
            b costs $1
            <!-- end of B -->
            """);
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
              return new Timing(1, 0, 0);
            };
        ComparisonTable.of(comparison.rows(), check);
      }
    }
  }
}
