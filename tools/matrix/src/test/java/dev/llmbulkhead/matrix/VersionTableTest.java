package dev.llmbulkhead.matrix;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;

@DisabledIfSystemProperty(
    named = "matrix",
    matches = "all",
    disabledReason = "it is being rewritten")
class VersionTableTest {
  @Test
  void theManualListsTheStacks() throws IOException {
    assertThat(VersionTable.PAGE)
        .as("stale: run mvn -Pmatrix package")
        .content()
        .contains(Stacks.CORE.name)
        .isEqualTo(VersionTable.page());
  }
}
