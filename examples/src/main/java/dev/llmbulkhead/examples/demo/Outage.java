package dev.llmbulkhead.examples.demo;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The second act: one of three deployments fails in mid-burst. A client adapter does for itself
 * what {@link #send} does here by hand.
 */
record Outage(List<Site> sites, LlmBulkhead bulkhead) {
  private static final int CALLS = 600;
  private static final Duration BURST = Duration.ofSeconds(3);
  private static final int SLOTS_EACH = 64;
  private static final int EASTS_LAST_CALL = 80;
  private static final String LINE = "%-28s%14s%18s%n";

  /** A deployment, and what became of the attempts that went there. */
  record Site(String name, ChatClient client, AtomicInteger served, AtomicInteger failed) {
    Site(String name, String... options) {
      this(
          name,
          new ChatClient(Demo.startProvider(options)),
          new AtomicInteger(),
          new AtomicInteger());
    }
  }

  static void play() throws InterruptedException {
    System.out.printf(
        "%nNext, %d calls within %d s share three deployments. After %d calls, east answers only"
            + " 500.%n",
        CALLS, BURST.toSeconds(), EASTS_LAST_CALL);
    List<Site> sites =
        List.of(
            new Site("east", "--fails-after=" + EASTS_LAST_CALL),
            new Site("west"),
            new Site("north"));
    BulkheadBuilder builder =
        LlmBulkhead.builder(ChatClient.MODEL, sites.size() * SLOTS_EACH).fairQueue(CALLS);
    sites.forEach(
        site -> builder.deployment(site.name, Deployment.of().withMaxConcurrent(SLOTS_EACH)));
    try (LlmBulkhead bulkhead = builder.build()) {
      var outage = new Outage(sites, bulkhead);
      outage.print(
          Burst.run(Job.burst(CALLS, BURST), job -> outage.send(job, CallOptions.defaults())));
    } finally {
      sites.forEach(site -> site.client.close());
    }
  }

  private boolean send(Job job, CallOptions options) {
    var request = LlmRequest.builder().user(job.prompt()).maxTokens(job.kind().maxTokens).build();
    try (Permit permit = bulkhead.acquire(request, options).orElseThrow()) {
      Site site = siteOf(permit);
      try {
        permit.release(site.client.send(job));
        site.served.incrementAndGet();
        return true;
      } catch (IOException _) {
        site.failed.incrementAndGet();
        permit.feedback(Feedback.down());
        // An attempt within the call keeps its turn. It is refused once no deployment is left.
        return send(job, options.within(permit).withoutDeployment(site.name));
      }
    }
  }

  private Site siteOf(Call call) {
    String name = call.deployment().orElseThrow();
    return sites.stream().filter(site -> site.name.equals(name)).findFirst().orElseThrow();
  }

  private void print(Burst burst) {
    System.out.printf("%n" + LINE, "", "served", "failed over");
    sites.forEach(site -> System.out.printf(LINE, site.name, site.served, site.failed));
    System.out.printf(
        "%nCallers that saw an error: %d of %d.%n", CALLS - burst.answered().count(), CALLS);
  }
}
