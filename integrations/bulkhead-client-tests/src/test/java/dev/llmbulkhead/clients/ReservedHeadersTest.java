package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReservedHeadersTest {
  private static final LlmBulkhead BULKHEAD = LlmBulkhead.builder("m", 1).build();

  @Property(tries = 300, seed = "6")
  void anyTenantTravelsAsPlainText(@ForAll String tenant) {
    String value = Caller.ofTenant(tenant).headers().get(ReservedHeaders.TENANT);

    assertThat(value).matches("[!-~]*");
    assertThat(read(ReservedHeaders.TENANT, value).tenant()).contains(tenant);
  }

  @Property(tries = 300, seed = "6")
  void anyTimeoutIsReadOrRefusedByName(@ForAll String value) {
    try {
      assertThat(read(ReservedHeaders.TIMEOUT, value).timeout()).isPresent();
    } catch (IllegalArgumentException e) {
      assertThat(e).hasMessageContaining("timeout");
    }
  }

  @ParameterizedTest
  @CsvSource({"a+b@example.com, a+b@example.com", "50%off, 50%off", "a%20b, a b"})
  void aTenantMayBeWrittenAsItIs(String value, String tenant) {
    assertThat(read("LLM-BULKHEAD-TENANT", value).tenant()).contains(tenant);
  }

  @ParameterizedTest
  @CsvSource({"500ms, PT0.5S", "2.5S, PT2.5S", "1 m, PT1M", "1h, PT1H", "PT3S, PT3S", "0, PT0S"})
  void aTimeoutHasAUnit(String value, Duration timeout) {
    assertThat(read(ReservedHeaders.TIMEOUT, value).timeout()).contains(timeout);
  }

  @ParameterizedTest
  @CsvSource({"timeout, 500", "timeout, -1s", "timeout, -PT1S", "priority, urgent", "tenat, a"})
  void aWrongHeaderIsNamed(String name, String value) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("llm-bulkhead-" + name, value))
        .withMessageContaining(name);
  }

  @Test
  void aCallerHoldsForTheBulkheadItself() {
    var request = LlmRequest.builder().user("Hello").build();

    var tenant = Caller.ofTenant("acme").call(() -> BULKHEAD.run(request, Call::tenant));

    assertThat(tenant).contains("acme");
    assertThat(CallerContext.ofTenant("acme").call(Caller::current).tenant()).contains("acme");
  }

  @Test
  void theLastValueCounts() {
    assertThat(read(ReservedHeaders.PRIORITY, "normal", " High ").priority())
        .isEqualTo(Priority.HIGH);
  }

  @Test
  void anInnerBlockAddsToAnOuterOneButASnapshotDoesNot() {
    Caller snapshot = Caller.current();
    Caller outer = Caller.ofTenant("outer").withClass("chat");

    Caller inner = outer.call(() -> Caller.ofTenant("inner").call(Caller::current));
    Caller restored = outer.call(() -> snapshot.call(Caller::current));

    assertThat(inner.headers()).isEqualTo(Caller.ofTenant("inner").withClass("chat").headers());
    assertThat(restored.headers()).isEmpty();
  }

  private static CallOptions read(String name, String... values) {
    return Caller.anonymous()
        .withHeaders(Map.of(name, List.of(values)))
        .options(BULKHEAD, CallOptions.defaults());
  }
}
