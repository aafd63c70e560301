package dev.llmbulkhead.service;

import dev.llmbulkhead.BulkheadRejectedException;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Gives the dashboard something to show: ten questions a second, and an outage each minute. */
@Component
@EnableScheduling
@ConditionalOnBooleanProperty(name = "traffic", matchIfMissing = true)
final class Traffic {
  /** Half of all questions are from one tenant on the free plan. */
  private static final List<String> ASKERS =
      List.of(
          "acme", "acme", "acme", "globex", "initech", "hooli", "hooli", "hooli", "hooli", "hooli");

  private final Questions questions;
  private final EmbeddingModel embeddings;
  private final SimulatedProviders providers;

  Traffic(Questions questions, EmbeddingModel embeddings, SimulatedProviders providers) {
    this.questions = questions;
    this.embeddings = embeddings;
    this.providers = providers;
  }

  /** Each run has a virtual thread of its own, so a question that waits holds up no other. */
  @Scheduled(fixedRateString = "100ms")
  void ask() {
    var random = ThreadLocalRandom.current();
    try {
      questions.ask(
          ASKERS.get(random.nextInt(ASKERS.size())),
          "Why do ships have bulkheads? ".repeat(random.nextInt(10, 100)));
    } catch (BulkheadRejectedException expected) {
      // The bulkhead logs and counts it.
    }
  }

  @Scheduled(fixedRateString = "1s")
  void index() {
    embeddings.embed("A bulkhead keeps one leak from sinking the ship.");
  }

  @Scheduled(initialDelayString = "10s", fixedRateString = "1m")
  void beginOutage() {
    providers.setFailing("east", true);
  }

  @Scheduled(initialDelayString = "30s", fixedRateString = "1m")
  void endOutage() {
    providers.setFailing("east", false);
  }
}
