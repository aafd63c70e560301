package dev.llmbulkhead.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.test.ManualTime;
import dev.llmbulkhead.test.RecordingPermit;
import dev.llmbulkhead.test.Rejections;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The code of {@code docs/guides/test-your-code.md}. */
class AssistantTest {
  @Test
  void aCallWaitsForTheNextMinute() {
    var time = new ManualTime();
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 10)
            .quota(Quota.settled().requestsPerMinute(1))
            .fairQueue(10)
            .timeSource(time)
            .build();
    LlmRequest request = LlmRequest.builder().user("Hello").build();
    bulkhead.acquire(request).orElseThrow().release();

    var second = bulkhead.acquireAsync(request);
    assertEquals(1, bulkhead.stats().pending());
    time.advance(Duration.ofMinutes(1));

    second.join().orElseThrow().release();
  }

  @Test
  void aTenantWithoutMoneyIsAskedToUpgrade() {
    var refused = new BulkheadRejectedException(Rejections.by(Rejection.Limit.TENANT_SPEND));

    assertEquals("Please upgrade", apologise(refused));
  }

  @Test
  void thePermitIsReleasedWithTheUsage() {
    var permit = new RecordingPermit();

    finish(permit);

    assertTrue(permit.isReleased());
    assertEquals(46, permit.usage().orElseThrow().total());
  }

  // These two methods stand for your own code.
  static String apologise(BulkheadRejectedException refused) {
    boolean spent = refused.rejection().limit().orElse(null) == Rejection.Limit.TENANT_SPEND;
    return spent ? "Please upgrade" : "Try again later";
  }

  static void finish(Permit permit) {
    permit.release(TokenUsage.of(12, 34));
  }
}
