package dev.llmbulkhead.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Checks the dashboard and the alerts with a real Prometheus. It needs that and {@code promtool} on
 * the {@code PATH} and takes about half a minute, so it runs only when it is named.
 */
class MonitoringCheck {
  @Test
  void theRulesAreValidAndEachFiresInItsOwnTest() throws Exception {
    promtool("check", "config", "prometheus.yml");
    promtool("test", "rules", "alerts-test.yml");

    List<String> tested =
        Queries.yaml("alerts-test.yml").findParents("exp_alerts").stream()
            .map(test -> test.get("alertname").asString())
            .toList();
    assertThat(tested).containsAll(Queries.yaml("alerts.yml").findValuesAsString("alert"));
  }

  @Test
  @Timeout(300)
  void everyQueryWorksOnTheServiceAndItsTroubleRaisesAlerts(@TempDir Path folder) throws Exception {
    try (var service = Service.start("--server.port=0", "--logging.level.root=error")) {
      var api = new Http(freePort());
      Process prometheus = startPrometheus(folder, api, Http.of(service));
      try {
        awaitNone("Prometheus is not ready", () -> isReady(api) ? List.of() : List.of(folder));
        List<String> selectors = Queries.selectors();
        List<String> panels = Queries.ofDashboard();
        List<String> alerts = Queries.ofAlerts();

        awaitNone("No series matches", () -> withoutResult(api, selectors));
        awaitNone("These panels stay empty", () -> withoutResult(api, panels));
        alerts.forEach(rule -> query(api, rule));

        Set<String> fired = new TreeSet<>();
        awaitNone(
            "These alerts never fired",
            () -> {
              fired.addAll(
                  query(api, "ALERTS{alertstate='firing'}").findValuesAsString("alertname"));
              return List.of("LlmBulkheadRefusesCalls", "LlmDeploymentOut").stream()
                  .filter(alert -> !fired.contains(alert))
                  .toList();
            });
        assertThat(read(api, "/api/v1/rules").findValuesAsString("health"))
            .hasSameSizeAs(alerts)
            .containsOnly("ok");
        System.out.printf(
            "%d dashboard queries have data, %d rules evaluate, %d selectors match. Fired: %s%n",
            panels.size(), alerts.size(), selectors.size(), fired);
      } finally {
        prometheus.destroyForcibly().waitFor();
      }
    }
  }

  /** It has the shipped files, but for the port, the pace and the time that an alert pends. */
  private static Process startPrometheus(Path folder, Http api, Http service) throws IOException {
    Files.writeString(
        folder.resolve("prometheus.yml"),
        Files.readString(Queries.FOLDER.resolve("prometheus.yml"))
            .replace(":8080", ":" + service.port())
            .replace("5s", "1s"));
    Files.writeString(
        folder.resolve("alerts.yml"),
        Files.readString(Queries.FOLDER.resolve("alerts.yml")).replaceAll("for: \\d+m", "for: 2s"));
    return new ProcessBuilder(
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--log.level=error",
            "--web.listen-address=127.0.0.1:" + api.port())
        .directory(folder.toFile())
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }

  private static boolean isReady(Http api) {
    try {
      return api.get("/-/ready").statusCode() == 200;
    } catch (CompletionException notListening) {
      return false;
    }
  }

  private static List<String> withoutResult(Http api, List<String> queries) {
    return queries.stream()
        .filter(
            each ->
                query(api, each).findValues("value").stream()
                    .allMatch(sample -> sample.get(1).asString().equals("NaN")))
        .toList();
  }

  private static JsonNode query(Http api, String promQl) {
    return read(api, "/api/v1/query?query=" + URLEncoder.encode(promQl, UTF_8)).get("result");
  }

  private static JsonNode read(Http api, String path) {
    var reply = api.get(path);
    assertThat(reply.statusCode()).as("%s: %s", path, reply.body()).isEqualTo(200);
    return JsonMapper.shared().readTree(reply.body()).get("data");
  }

  private static void awaitNone(String failure, Supplier<List<?>> missing) throws Exception {
    Instant deadline = Instant.now().plusSeconds(60);
    for (List<?> left = missing.get(); !left.isEmpty(); left = missing.get()) {
      assertThat(Instant.now()).as("%s: %s", failure, left).isBefore(deadline);
      Thread.sleep(Duration.ofSeconds(1));
    }
  }

  private static void promtool(String verb, String kind, String file) throws Exception {
    Process tool =
        new ProcessBuilder("promtool", verb, kind, file)
            .directory(Queries.FOLDER.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(tool.getInputStream().readAllBytes(), UTF_8);
    assertThat(tool.waitFor()).as(output).isZero();
  }

  private static int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
