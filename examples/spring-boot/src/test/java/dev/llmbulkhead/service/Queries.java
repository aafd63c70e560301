package dev.llmbulkhead.service;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The PromQL of the dashboard and the alerts that the project ships. */
final class Queries {
  static final Path FOLDER = Path.of("../../monitoring").toAbsolutePath().normalize();

  private static final Pattern SELECTOR = Pattern.compile("llm_\\w+(\\{[^}]*})?");

  private Queries() {}

  /** Returns those of the panels and the variables, with values as Grafana would put them in. */
  static List<String> ofDashboard() {
    JsonNode dashboard = JsonMapper.shared().readTree(FOLDER.resolve("dashboard.json"));
    return Stream.concat(
            dashboard.findValuesAsString("expr").stream(),
            dashboard.findValuesAsString("definition").stream()
                .map(
                    query ->
                        query.replaceAll("label_values\\((.*), (\\w+)\\)", "count by ($2) ($1)")))
        .map(query -> query.replace("$__rate_interval", "1m").replace("$__range", "1h"))
        .map(query -> query.replace("$bulkhead", "(chat|embeddings)").replace("$job", "service"))
        .toList();
  }

  static List<String> ofAlerts() throws IOException {
    return yaml("alerts.yml").findValuesAsString("expr");
  }

  static JsonNode yaml(String name) throws IOException {
    Map<?, ?> content = new Yaml().load(Files.readString(FOLDER.resolve(name)));
    return JsonMapper.shared().valueToTree(content);
  }

  /** Returns each series that any query names, with its label matchers. */
  static List<String> selectors() throws IOException {
    return Stream.concat(ofDashboard().stream(), ofAlerts().stream())
        .flatMap(query -> SELECTOR.matcher(query).results())
        .map(MatchResult::group)
        .distinct()
        .toList();
  }
}
