package dev.llmbulkhead;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import org.junit.jupiter.api.Test;

/** These tests run with the API alone. */
class MissingCoreTest {
  @Test
  void buildingSaysWhatToAddToTheBuildOrTheImage() {
    assertThatIllegalStateException()
        .isThrownBy(() -> LlmBulkhead.builder("gpt-4o", 1).build())
        .withMessageContainingAll(
            "dev.llmbulkhead:bulkhead-core", "jlink", "--add-modules dev.llmbulkhead.core");
  }
}
