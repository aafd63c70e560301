package dev.llmbulkhead.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Plays scenarios that were recorded from async-bulkhead-llm 3.17.0 through the public API. {@code
 * -Dscenarios=FILE} plays another file of JSON lines, gzipped if its name ends in {@code .gz}. A
 * relative path starts from where Maven was run.
 *
 * <p>The scenarios come from async-bulkhead-llm 3.17. This library departs from it on purpose in
 * these ways:
 *
 * <table>
 * <caption>What differs</caption>
 * <tr><th>Topic <th>Here
 * <tr><td>Name <td>A bulkhead has a name, for messages and metrics.
 * <tr><td>Model and {@code outputCap} <td>They hold with any estimator.
 * <tr><td>Tenant <td>A call may name one. It partitions deduplication, and the fair queue
 *     shares by it.
 * <tr><td>{@code wouldAdmit} <td>It tells "admitted now" from "would queue".
 * <tr><td>{@code estimate} <td>It works without a budget.
 * <tr><td>The decision <td>Checking every limit and taking the capacity are one atomic step.
 * <tr><td>Interrupted or closed <td>These are checked first, so the reason is {@code ABORTED}
 *     or {@code SHUTDOWN} whatever else is full.
 * <tr><td>Token floors and the reserve <td>A call that fits wholly in its floor is checked
 *     against the whole budget, so the reserve cannot take a floor away.
 * <tr><td>Rejections <td>They say when a call can never fit, and when the default
 *     {@code outputCap} is why.
 * <tr><td>An input of 0 <td>It means not yet known: the estimate stands in for it.
 * <tr><td>Progressive reports <td>A call stays progressive. A plain report counts against the
 *     last remaining figure, and an older report is ignored whole.
 * <tr><td>Release <td>It never throws.
 * <tr><td>Complete usage <td>Only complete usage teaches an estimator or refunds a quota.
 * <tr><td>Consumed total <td>It includes calls whose hold was 0.
 * <tr><td>Kill switch <td>A {@code maxConcurrent} or budget of 0 is accepted whatever the
 *     floors.
 * <tr><td>{@code drain} <td>It also waits for bypassed calls, and returns when the last to
 *     leave was a waiter.
 * <tr><td>Borrowed-slot deadline <td>The exception comes once the callback has ended, so no
 *     thread outlives the call.
 * <tr><td>Observe mode <td>A call counts once: as admitted, rejected or bypassed.
 * <tr><td>Dedup keys <td>Requests that differ in any way never share: field boundaries, types,
 *     binary data and unpaired surrogates all count.
 * <tr><td>Dedup partitions <td>Tenant and mode partition the keys, as scope and class do.
 * <tr><td>Followers' timeout <td>The queue timeout bounds a follower while its leader is still
 *     queued.
 * <tr><td>A leader that is refused, interrupted or late <td>Its followers start again instead
 *     of inheriting that.
 * <tr><td>{@code shareResult} <td>It runs before the leader's {@code run} returns.
 * <tr><td>An identical call inside the leader <td>It is admitted on its own.
 * <tr><td>Requests <td>They have tool definitions, tool calls and tool results, and estimates
 *     count them.
 * <tr><td>The model-aware estimator <td>It weighs the text's content instead of dividing by
 *     one ratio.
 * <tr><td>The adaptive estimator <td>The bulkhead feeds it. It does not scale
 *     {@code extraInputTokens}, and keeps the models in most use.
 * <tr><td>Listeners, key functions and usage readers <td>One that throws never fails the call,
 *     and is counted and logged.
 * </table>
 */
@Tag("slow")
class ConformanceTest {
  @TestFactory
  Stream<DynamicTest> scenarios() throws IOException {
    List<JsonNode> scenarios;
    try (InputStream in = open()) {
      scenarios =
          new String(in.readAllBytes(), UTF_8)
              .lines()
              .filter(line -> !line.isBlank())
              .map(JsonMapper.shared()::readTree)
              .toList();
    }
    assertThat(scenarios).isNotEmpty();
    return scenarios.stream()
        .map(
            scenario ->
                DynamicTest.dynamicTest(
                    scenario.get("name").asString(), () -> new ScenarioPlayer(scenario).play()));
  }

  private static InputStream open() throws IOException {
    String file = System.getProperty("scenarios", "");
    if (file.isEmpty()) {
      return new GZIPInputStream(ConformanceTest.class.getResourceAsStream("/scenarios.jsonl.gz"));
    }
    InputStream in =
        Files.newInputStream(Path.of(System.getProperty("invokedFrom", "")).resolve(file));
    return file.endsWith(".gz") ? new GZIPInputStream(in) : in;
  }
}
