package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class TermsJsonTest {
  /** Replicas of other releases write this. If it can no longer be read, raise the key's format. */
  private static final String FORMAT_V1 =
      """
      {"terms": {
        "limits": {
          "revision": 7, "maxConcurrent": 5, "maxQueue": 2, "tokenBudget": 900,
          "highPriorityReserve": 100, "addedLater": true,
          "classes": {"chat": {
            "slotFloor": 1, "slotCeiling": null, "tokenFloor": 0, "tokenCeiling": 500, "weight": 1,
            "tenantSlots": null, "tenantTokens": null}},
          "quota": {
            "rule": {
              "basis": "INPUT_PLUS_CAP", "refunds": true, "cacheReadsFree": false,
              "outputWeight": 1, "refill": "CONTINUOUS", "requestSpan": "PT1M", "headroom": 0.0},
            "rates": [{"meter": "TOKENS", "amount": 60, "period": "PT1M", "burst": 60}]}},
        "allowances": [{
          "name": "TOKENS/PT1M/0", "meter": "TOKENS", "capacity": 60, "amount": 60, "span": "PT1M",
          "windowed": false}]}}
      """;

  @Test
  void readsWhatAnotherReleaseHasStored() {
    var limits =
        new Snapshots.Limits(
            7,
            5,
            2,
            OptionalLong.of(900),
            100,
            Map.of("chat", ClassLimits.none().withSlotFloor(1).withTokenCeiling(500)),
            Optional.of(Quota.of(ChargingRule.SETTLED).tokensPerMinute(60)));
    var allowance =
        new SharedTerms.Allowance(
            "TOKENS/PT1M/0", Meter.TOKENS, 60, 60, Duration.ofMinutes(1), false, false);

    assertThat(TermsJson.read(FORMAT_V1.getBytes(UTF_8), 0))
        .isEqualTo(new SharedTerms(limits, List.of(allowance)));
  }
}
