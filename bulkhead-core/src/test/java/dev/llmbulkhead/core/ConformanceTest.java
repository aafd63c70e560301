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
import org.junit.jupiter.api.TestFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Plays scenarios that were recorded from async-bulkhead-llm 3.17.0 through the public API. {@code
 * -Dscenarios=FILE} plays another file of JSON lines, gzipped if its name ends in {@code .gz}. A
 * relative path starts from where Maven was run.
 */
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
