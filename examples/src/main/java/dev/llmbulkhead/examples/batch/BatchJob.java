package dev.llmbulkhead.examples.batch;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** Summarises 2,000 documents with a stand-in model that fails now and then. */
public final class BatchJob {
  private static final int DOCUMENTS = 2_000;

  private BatchJob() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws InterruptedException {
    List<String> documents =
        IntStream.range(0, DOCUMENTS)
            .mapToObj(i -> ("Minutes of meeting " + i + ". ").repeat(1 + i % 200))
            .toList();

    try (LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 64).tokenBudget(50_000).build()) {
      List<ItemOutcome<String, String>> outcomes =
          bulkhead
              .batch(documents, text -> LlmRequest.builder().user(text).maxTokens(200).build())
              .deadline(Duration.ofMinutes(1))
              .onProgress(BatchJob::showProgress)
              .runAll(BatchJob::summarise);

      long summaries = outcomes.stream().filter(ItemOutcome.Succeeded.class::isInstance).count();
      System.out.printf("%n%d of %d documents summarised%n", summaries, DOCUMENTS);
    }
  }

  private static String summarise(String text, Batch.ItemCall call)
      throws IOException, InterruptedException {
    Thread.sleep(ThreadLocalRandom.current().nextInt(20, 120));
    if (ThreadLocalRandom.current().nextInt(20) == 0) {
      call.putBack();
      throw new IOException("The connection was reset");
    }
    call.reportUsage(TokenUsage.of(call.reservation().input(), 80));
    return text.substring(0, text.indexOf('.'));
  }

  private static void showProgress(Batch.Progress progress) {
    System.out.printf(
        "\r%,5d of %,d done, %2d running, %d put back, %d failed, %.1f s",
        progress.finished(),
        progress.total().orElseThrow(),
        progress.running(),
        progress.putBack(),
        progress.failed(),
        progress.elapsed().toMillis() / 1000.0);
  }
}
