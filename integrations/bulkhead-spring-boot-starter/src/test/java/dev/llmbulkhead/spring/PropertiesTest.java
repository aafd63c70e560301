package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class PropertiesTest {
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  private void load(String yaml) throws IOException {
    var file = new ByteArrayResource(yaml.getBytes(StandardCharsets.UTF_8));
    new YamlPropertySourceLoader()
        .load("application.yml", file)
        .forEach(context.getEnvironment().getPropertySources()::addLast);
    context.register(LlmBulkheadAutoConfiguration.class);
    context.refresh();
  }

  private Bulkheads bulkheads(String section) throws IOException {
    load("llm-bulkhead.bulkheads:\n" + section.indent(2));
    return context.getBean(Bulkheads.class);
  }

  private void setVariable(String name, String value) {
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new SystemEnvironmentPropertySource("a-systemEnvironment", Map.of(name, value)));
  }

  @Test
  void everyPropertyReachesTheBulkhead() throws IOException {
    LlmBulkhead bulkhead =
        bulkheads(
                """
                chat:
                  models: gpt-4o*
                  maxConcurrent: 20
                  token_budget: 200_000
                  high-priority-reserve: 1000
                  output-cap: 77
                  max-queue: 30
                  queue-timeout: 2s
                  deduplicate: true
                  initial-revision: 4
                  default-class: freeTier
                  classes:
                    paid: {slot-floor: 1, slot-ceiling: 2, token-floor: 3, token-ceiling: 4,
                           weight: 5, tenant-slots: 6, tenant-tokens: 7}
                    freeTier: {}
                  quota: {rule: Bedrock, requests-per-minute: 1, tokens-per-minute: 2,
                          input-tokens-per-minute: 3, output-tokens-per-minute: 4,
                          requests-per-day: 5, tokens-per-day: 6, output-weight: 7}
                """)
            .get("chat");

    ClassLimits paid =
        ClassLimits.none()
            .withSlotFloor(1)
            .withSlotCeiling(2)
            .withTokenFloor(3)
            .withTokenCeiling(4)
            .withWeight(5)
            .withTenantSlots(6)
            .withTenantTokens(7);
    Quota quota =
        Quota.bedrock()
            .requestsPerMinute(1)
            .tokensPerMinute(2)
            .inputTokensPerMinute(3)
            .outputTokensPerMinute(4)
            .requestsPerDay(5)
            .tokensPerDay(6)
            .outputWeight(7);
    var classes = Map.of("paid", paid, "freeTier", ClassLimits.none());
    assertThat(bulkhead.limits())
        .isEqualTo(
            new Snapshots.Limits(
                4, 20, 30, OptionalLong.of(200_000), 1000, classes, Optional.of(quota)));
    assertThat(bulkhead.model()).isEqualTo("gpt-4o");
    assertThat(bulkhead.queueTimeout()).contains(Duration.ofSeconds(2));
    assertThat(bulkhead.deduplicates()).isTrue();
    assertThat(bulkhead.estimate(LlmRequest.builder().user("Hi").build()).maxOutput())
        .isEqualTo(77);
    assertThat(context.getBean("chatBulkhead")).isSameAs(bulkhead);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          max-concurent: 1                                   | chat.max-concurent
          max-concurrent: 1, quota: {token-per-minute: 1}    | chat.quota.token-per-minute
          max-concurrent: 1, classes: {paid: {wieght: 1}}    | chat.classes.paid.wieght
          max-concurrent: many                               | chat.max-concurrent
          max-concurrent: 1, mode: watch                     | chat.mode
          max-concurrent: 1, quota: {rule: acme}             | chat.quota.rule
          max-concurrent: 1, queue-timeout: soon             | chat.queue-timeout
          token-budget: 1                                    | chat: max-concurrent is not set
          max-concurrent: -1                                 | chat: max-concurrent is -1
          max-concurrent: 1, fair-queue: -1                  | chat: fair-queue is -1
          max-concurrent: 1, fair-queue: 1, max-queue: 1     | chat: fair-queue and max-queue
          max-concurrent: 1, queue-timeout: -1s              | chat: queue-timeout is
          max-concurrent: 1, quota: {tokens-per-day: -1}     | chat.quota: tokens-per-day is -1
          max-concurrent: 1, classes: {paid: {weight: 0}}    | chat.classes.paid: weight is 0
          max-concurrent: 1, classes: {a: {}, b: {}}         | chat: default-class is not set
          max-concurrent: 1, default-class: paid             | chat: default-class is
          max-concurrent: 1, shared: true                    | chat: shared is true, but there is no
          max-concurrent: 1}, chat2: {max-concurrent: 1      | chat2: models has
          """)
  void aMistakeStopsStartUpAndIsNamed(String settings, String message) {
    assertThatException()
        .isThrownBy(() -> load("llm-bulkhead.bulkheads: {chat: {" + settings + "}}"))
        .withStackTraceContaining("llm-bulkhead.bulkheads." + message);
  }

  @Test
  void aKeyWithNoValueIsNotSet() throws IOException {
    LlmBulkhead bulkhead =
        bulkheads(
                """
                chat:
                  max-concurrent: 1
                  token-budget: ${BUDGET_THAT_IS_NOT_SET:}
                  queue-timeout:
                  default-class:
                  classes:
                  quota:
                  mode:
                  deduplicate:
                """)
            .get("chat");

    assertThat(bulkhead.limits()).isEqualTo(LlmBulkhead.builder("any", 1).build().limits());
  }

  @Test
  void anEnvironmentVariableOverridesTheFile() throws IOException {
    setVariable("LLMBULKHEAD_BULKHEADS_CHAT_MAXCONCURRENT", "9");

    assertThat(bulkheads("chat.max-concurrent: 1").get("chat").limits().maxConcurrent())
        .isEqualTo(9);
  }

  @Test
  void aMisspeltEnvironmentVariableStopsStartUpToo() {
    setVariable("LLMBULKHEAD_BULKHEADS_CHAT_TOKENBUGET", "9");

    assertThatException()
        .isThrownBy(() -> bulkheads("chat.max-concurrent: 1"))
        .withStackTraceContaining("chat.tokenbuget");
  }

  @ParameterizedTest
  @CsvSource({"gpt-4o,exact", "GPT-4o,exact", "gpt-4o-mini,minis", "gpt-4.1,gpts", "claude,rest"})
  void theNarrowestPatternWins(String model, String name) throws IOException {
    Bulkheads bulkheads =
        bulkheads(
            """
            own: {max-concurrent: 1, models: []}
            rest: {max-concurrent: 1}
            gpts: {max-concurrent: 1, models: "gpt-*, gpt-4o*"}
            minis: {max-concurrent: 1, models: [gpt-*-mini]}
            exact: {max-concurrent: 1, models: gpt-4o}
            """);

    assertThat(bulkheads.routes().bulkheadFor(model)).containsSame(bulkheads.get(name));
  }

  @Test
  void aCustomizerHasTheLastWord() throws IOException {
    context.registerBean(
        BulkheadCustomizer.class, () -> (name, builder) -> builder.tokenBudget(name.length()));

    assertThat(bulkheads("chat: {max-concurrent: 1, token-budget: 9}").get("chat").limits())
        .returns(OptionalLong.of(4), Limits::tokenBudget);
  }

  @Test
  void theStarterCanBeTurnedOff() throws IOException {
    load("llm-bulkhead: {enabled: false, bulkheads.chat.max-concurrent: 1}");

    assertThat(context.getBeansOfType(LlmBulkhead.class)).isEmpty();
    assertThat(context.getBeansOfType(Bulkheads.class)).isEmpty();
  }

  @Test
  void onlyClosingTheContextClosesTheBulkheads() throws IOException {
    LlmBulkhead bulkhead = bulkheads("chat.max-concurrent: 1").get("chat");

    context.stop();
    context.start();
    assertThat(bulkhead.stats().closed()).isFalse();

    context.close();
    assertThat(bulkhead.stats().closed()).isTrue();
  }

  @Test
  void everyPropertyIsDescribedToIdesAndInTheManual() throws IOException {
    Path metadata = Path.of("target/classes/META-INF/spring");
    var properties =
        Stream.concat(
                Stream.of(metadata.resolveSibling("spring-configuration-metadata.json")),
                Stream.of("Bulkhead", "Class", "Quota")
                    .map(
                        "configuration-metadata/dev.llmbulkhead.spring.config.%sProperties.json"
                            ::formatted)
                    .map(metadata::resolve))
            .flatMap(file -> JsonMapper.shared().readTree(file).get("properties").valueStream())
            .filter(property -> !property.get("name").asString().startsWith("management."))
            .toList();
    String manual = Manual.text();

    assertThat(properties)
        .hasSizeGreaterThan(30)
        .allSatisfy(
            property -> {
              assertThat(property.path("description").asString()).isNotBlank();
              assertThat(manual).contains(lastPartOfName(property));
            });
  }

  private static String lastPartOfName(JsonNode property) {
    return property.get("name").asString().replaceAll(".*\\.", "");
  }
}
