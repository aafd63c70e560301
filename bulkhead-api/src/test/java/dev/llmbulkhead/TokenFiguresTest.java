package dev.llmbulkhead;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

class TokenFiguresTest {
  @Test
  void figuresRunFromZeroToATrillion() {
    long most = 1_000_000_000_000L;
    assertThat(Reservation.of(most, most).total()).isEqualTo(2 * most);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Reservation.of(most + 1, 0))
        .withMessage("input is 1000000000001, but must be from 0 to 10^12");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TokenUsage.of(1, -1))
        .withMessage("output is -1, but must be from 0 to 10^12");
  }

  @Test
  void cachedAndReasoningTokensArePartsOfTheTotal() {
    TokenUsage usage = TokenUsage.of(100, 40).withCache(60, 10).withReasoning(25);
    assertThat(usage).isEqualTo(new TokenUsage(100, 40, 60, 10, 25));
    assertThat(usage.total()).isEqualTo(140);
  }

  @Test
  void anInputThatPlainlyLeavesOutTheCacheGainsIt() {
    assertThat(TokenUsage.of(50, 10).withCache(5_000, 3_000))
        .isEqualTo(new TokenUsage(8_050, 10, 5_000, 3_000, 0));
    assertThat(TokenUsage.of(50, 10).withCache(30, 20).input()).isEqualTo(50);
    assertThat(TokenUsage.of(0, 10).withCache(30, 20).input()).as("not yet known").isZero();
  }
}
