package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** The code of {@code docs/batches.md}. */
final class Batches {
  private Batches() {}

  static List<String> run(LlmBulkhead bulkhead, List<String> documents, Client client)
      throws IOException, InterruptedException {
    List<String> summaries =
        bulkhead
            .batch(documents, text -> LlmRequest.builder().user(text).maxTokens(300).build())
            .run((text, call) -> client.chat(call.request()).text());
    return summaries;
  }

  static Batch.Progress large(LlmBulkhead bulkhead, Iterable<String> documents, Client client)
      throws InterruptedException {
    Batch.Progress end =
        bulkhead
            .batch(documents, text -> LlmRequest.builder().user(text).maxTokens(300).build())
            .options(CallOptions.defaults().withTenant("nightly"))
            .deadline(Duration.ofHours(2))
            .onProgress(progress -> System.out.print("\r" + progress.finished() + " done"))
            .runAll(
                (text, call) -> {
                  try {
                    var reply = client.chat(call.request());
                    call.reportUsage(reply.usage());
                    return reply.text();
                  } catch (Client.ThrottledException e) {
                    call.feedback(Feedback.throttled());
                    call.putBack();
                    throw e;
                  }
                },
                outcome -> System.out.println(outcome.index()));
    return end;
  }
}
