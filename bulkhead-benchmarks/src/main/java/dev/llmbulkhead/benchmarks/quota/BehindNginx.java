package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** A limit that we did not write, which says nothing of itself. */
public final class BehindNginx implements Experiment {
  private static final Duration LEARNING = Duration.ofSeconds(30);

  @Override
  public String title() {
    return "Behind nginx";
  }

  @Override
  public String description() {
    return """
    A real nginx applies `limit_req` with `nodelay`, and answers a bare 429 past it. The JDK's `HttpClient` offers twice
    the limit in real time, through a bulkhead with a fair queue that is told nothing. Cells are **429s / limit used**.
    """;
  }

  @Override
  public int order() {
    return 21;
  }

  @Override
  public Table run(Settings settings) throws IOException, InterruptedException {
    Duration counted = Duration.ofSeconds(settings.quick() ? 45 : 120);
    List<Nginx.Zone> zones = new ArrayList<>();
    for (int rate : new int[] {5, 20, 200}) {
      for (int burst : new int[] {rate, rate / 5, 0}) {
        zones.add(new Nginx.Zone("zone" + zones.size(), rate, burst));
      }
    }
    var table = new Table("Calls a second", "`burst` of 1 s", "Of 0.2 s", "No `burst`");
    try (var nginx = new Nginx(zones)) {
      List<HttpLink> links =
          zones.stream().map(zone -> load(new HttpLink(nginx.chat(zone)), zone)).toList();
      Thread.sleep(LEARNING);
      links.forEach(HttpLink::resetCounts);
      Thread.sleep(counted);
      List<String> cells = new ArrayList<>();
      for (int i = 0; i < zones.size(); i++) {
        long allowed = zones.get(i).perSecond() * counted.toSeconds();
        cells.add(links.get(i).outcome(allowed).toString());
      }
      links.forEach(HttpLink::close);
      for (int i = 0; i < zones.size(); i += 3) {
        table.row(zones.get(i).perSecond(), cells.get(i), cells.get(i + 1), cells.get(i + 2));
      }
    }
    return table.note(
        "All cells ran at once, for %d s after the first 30.".formatted(counted.toSeconds()));
  }

  private static HttpLink load(HttpLink link, Nginx.Zone zone) {
    Account format = Account.ALL.getFirst();
    Client client =
        new BulkheadClient(
            link, format, LlmBulkhead.builder(format.model(), 50).fairQueue(Client.QUEUE));
    link.load(
        job -> client.offer(new Job(100, 25, 25, job.cap(), 1, false)),
        Mix.CHAT,
        0.5e9 / zone.perSecond(),
        new SplittableRandom(1));
    return link;
  }
}
