package dev.llmbulkhead.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The core's tests hold the refusals against real ones, and the simulator's try the clock. */
class KitTest {
  @Test
  void thereIsARefusalForEachReasonAndLimit() {
    for (RejectReason reason : RejectReason.values()) {
      assertThat(Rejections.of(reason).reason()).isEqualTo(reason);
      assertThat(Rejections.of(reason).message()).startsWith("Bulkhead 'test' refused");
    }
    for (Limit limit : Limit.values()) {
      assertThat(Rejections.timeout(limit).message()).contains("timed out", limit.description());
      assertThat(Rejections.timeout(limit).constraint()).isEmpty();
    }
    assertThat(Rejections.neverFits().neverFits()).isTrue();
  }

  @Test
  void aRefusalCanSayWhenToRetry() {
    assertThat(Rejections.by(Limit.QUOTA, Duration.ofSeconds(2)).message())
        .endsWith("Retry after 2000 ms.");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Rejections.by(Limit.QUOTA, Duration.ZERO));
  }

  @Test
  void aPermitRecordsUsageUntilItsReleaseAndFeedbackAfterItToo() {
    var permit = new RecordingPermit();
    assertThat(permit.reportUsage(TokenUsage.of(10, 1)).consumed()).isEqualTo(11);
    assertThat(permit.isReleased()).isFalse();
    permit.release(TokenUsage.of(10, 5));
    permit.release(TokenUsage.of(99, 99));
    permit.feedback(Feedback.throttled());

    assertThat(permit.isReleased()).isTrue();
    assertThat(permit.usage()).contains(TokenUsage.of(10, 5));
    assertThat(permit.feedback()).containsExactly(Feedback.throttled());
  }

  @Test
  void aPermitTakesItsFactsFromTheOptions() {
    var options = CallOptions.defaults().withTenant("acme").withDeployments(Set.of("east"));
    var permit = new RecordingPermit(new RecordingPermit().request(), options);

    assertThat(permit.tenant()).contains("acme");
    assertThat(permit.deployment()).contains("east");
  }

  @Test
  void futuresCompleteWithoutTheClockMoving() {
    var ran = new CompletableFuture<Boolean>();
    new ManualTime().execute(() -> ran.complete(Thread.currentThread().isVirtual()));
    assertThat(ran.join()).isTrue();
  }
}
