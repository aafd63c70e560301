package dev.llmbulkhead.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.failsafe.Failsafe;
import dev.failsafe.RetryPolicy;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The manual's recipe for retries. */
class RetryRecipeTest {
  private final LlmRequest request = LlmRequest.builder().user("Hello").maxTokens(500).build();
  private final Client client = new Client();

  private static final class TooManyRequests extends RuntimeException {
    Duration retryAfter() {
      return Duration.ofMillis(50);
    }
  }

  /** It is throttled once. */
  private static final class Client {
    int attempts;

    String chat(LlmRequest request) {
      if (++attempts == 1) {
        throw new TooManyRequests();
      }
      return "At most " + request.maxTokens().orElseThrow();
    }
  }

  private String ask(LlmBulkhead bulkhead) {
    RetryPolicy<String> retry =
        RetryPolicy.<String>builder().handle(TooManyRequests.class).withMaxRetries(3).build();

    String answer =
        Failsafe.with(retry)
            .get(
                () ->
                    bulkhead.run(
                        request,
                        call -> {
                          try {
                            return client.chat(request);
                          } catch (TooManyRequests e) {
                            call.feedback(Feedback.throttled(e.retryAfter()));
                            throw e;
                          }
                        }));
    return answer;
  }

  @Test
  void theRetryIsAdmittedAnewAfterThePause() {
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 1).fairQueue(10).build();
    long start = System.nanoTime();

    assertThat(ask(bulkhead)).isEqualTo("At most 500");
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(50));
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(2);
  }

  @Test
  void aRefusalIsNotRetried() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 1).quota(Quota.settled().tokensPerMinute(100)).build();

    assertThatExceptionOfType(BulkheadRejectedException.class).isThrownBy(() -> ask(bulkhead));
    assertThat(client.attempts).isZero();
  }
}
