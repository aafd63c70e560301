package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.ReservedHeaders;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import dev.llmbulkhead.spring.config.AllowanceText;
import dev.llmbulkhead.usage.Allowances;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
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
  void adaptiveConcurrencyHoldsAQueueBelowTheCeilingAtFirst() throws IOException {
    LlmBulkhead bulkhead =
        bulkheads("local: {max-concurrent: 100, fair-queue: 100, adaptive-concurrency: true}")
            .get("local");
    for (int i = 0; i < 40; i++) {
      var _ =
          bulkhead.acquireAsync(LlmRequest.builder().user("Hi").build(), CallOptions.defaults());
    }
    assertThat(bulkhead.stats().pending()).isEqualTo(8);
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
                4,
                20,
                30,
                OptionalLong.of(200_000),
                1000,
                classes,
                Optional.of(quota),
                Allowances.none(),
                Map.of()));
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
          max-concurrent: 1, max-queue: 1, queue-timeout: 10 | chat.queue-timeout is 10, but needs a unit
          max-concurrent: 1, queue-timeout: 10s              | chat: queue-timeout is set, but no call
          max-concurrent: 1, quota.tokens-per-day: "${TPD:}" | chat.quota.tokens-per-day is ${TPD:}, which
          max-concurrent: 1, shared: ""                      | chat.shared has no value
          max-concurrent: 1, models: "${MODELS:}"            | chat.models is ${MODELS:}, which
          max-concurrent: 1, token-budget: null              | chat.token-budget has no value
          max-concurrent: 1.5                                | chat.max-concurrent is '1.5', but
          max-concurrent: 1, token-budget: "450.000"         | chat.token-budget is '450.000', but
          max-concurrent: 9999m                              | chat.max-concurrent
          max-concurrent: 1, quota: openai                   | chat.quota is not a known key
          max-concurrent: 1}, chat2: {max-concurrent: 1      | chat2: models has
          """)
  void aMistakeStopsStartUpAndIsNamed(String settings, String message) {
    assertThatException()
        .isThrownBy(() -> load("llm-bulkhead.bulkheads: {chat: {" + settings + "}}"))
        .withStackTraceContaining("llm-bulkhead.bulkheads." + message);
  }

  @Test
  void anEmptySectionIsNotSet() throws IOException {
    LlmBulkhead bulkhead =
        bulkheads(
                """
                chat:
                  max-concurrent: 1
                  default-class:
                  classes:
                  quota:
                """)
            .get("chat");

    assertThat(bulkhead.limits()).isEqualTo(LlmBulkhead.builder("any", 1).build().limits());
  }

  @ParameterizedTest
  @ValueSource(strings = {"450_000", "450k", "450K", "450,000", "450 000", "0.45M", "4.5e5"})
  void aCountMayBeWrittenAsPeopleDo(String count) throws IOException {
    setVariable("TPM", count);

    assertThat(
            bulkheads("chat: {max-concurrent: 1, quota.tokens-per-minute: '${TPM}'}")
                .get("chat")
                .limits()
                .quota())
        .contains(Quota.settled().tokensPerMinute(450_000));
  }

  @Test
  void aNameWithADotNeedsBracketsAndTheMessageShowsThem() {
    assertThatException()
        .isThrownBy(() -> bulkheads("gpt-4.1: {max-concurrent: 1}"))
        .withStackTraceContaining("write it as [gpt-4.1]");
  }

  @Test
  void aClassIsTheSameInAnyLetterCase() throws IOException {
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(
            new MapPropertySource(
                "flags", Map.of("llm-bulkhead.bulkheads.CHAT.classes.Paid.weight", 4)));

    LlmBulkhead chat =
        bulkheads("chat: {max-concurrent: 1, default-class: PAID, classes: {free: {}, paid: {}}}")
            .get("chat");

    assertThat(chat.limits().classes())
        .isEqualTo(Map.of("free", ClassLimits.none(), "paid", ClassLimits.none().withWeight(4)));
    assertThat(chat.acquire(LlmRequest.builder().user("Hi").build()).orElseThrow().admissionClass())
        .contains("paid");
  }

  @ParameterizedTest
  @CsvSource({
    "chat, LLMBULKHEAD_BULKHEADS_CHAT_MAXCONCURRENT",
    "chat, LLM_BULKHEAD_BULKHEADS_CHAT_MAXCONCURRENT",
    "chat, LLM_BULKHEAD_BULKHEADS_CHAT_MAX_CONCURRENT",
    "chat, llm-bulkhead.bulkheads.chat.max-concurrent",
    "myChat, LLMBULKHEAD_BULKHEADS_MYCHAT_MAXCONCURRENT",
    "gpt-4o, LLMBULKHEAD_BULKHEADS_GPT4O_MAXCONCURRENT",
    "gpt-4o, LLM_BULKHEAD_BULKHEADS_GPT_4O_MAX_CONCURRENT",
    "[gpt-4o], LLMBULKHEAD_BULKHEADS_GPT4O_MAXCONCURRENT",
    "[gpt-4.1], LLMBULKHEAD_BULKHEADS_GPT41_MAXCONCURRENT",
    "[gpt-4.1], LLMBULKHEAD_BULKHEADS_GPT_4_1_MAXCONCURRENT"
  })
  void anEnvironmentVariableOverridesTheFile(String key, String variable) throws IOException {
    setVariable(variable, "9");

    Bulkheads bulkheads =
        bulkheads("'%s': {max-concurrent: '${UNSET:}', max-queue: 3}".formatted(key));

    String name = key.replaceAll("[\\[\\]]", "");
    assertThat(bulkheads.all()).containsOnlyKeys(name);
    assertThat(bulkheads.get(name).limits()).isEqualTo(Limits.of(9).withMaxQueue(3));
  }

  @ParameterizedTest
  @ValueSource(strings = {"FREETIER_TENANTSLOTS", "FREE_TIER_TENANT_SLOTS"})
  void andSoItDoesForAClass(String rest) throws IOException {
    setVariable("LLMBULKHEAD_BULKHEADS_CHAT_CLASSES_" + rest, "2");

    LlmBulkhead chat =
        bulkheads("chat: {max-concurrent: 5, classes.free-tier.weight: 3}").get("chat");

    assertThat(chat.limits().classes())
        .isEqualTo(Map.of("free-tier", ClassLimits.none().withWeight(3).withTenantSlots(2)));
  }

  @Test
  void aVariableReplacesAWholeList() throws IOException {
    setVariable("LLMBULKHEAD_BULKHEADS_CHAT_MODELS_0", "c");

    Bulkheads bulkheads = bulkheads("chat: {max-concurrent: 1, models: [a, b]}");

    assertThat(Stream.of("a", "b", "c").filter(m -> bulkheads.routes().bulkheadFor(m).isPresent()))
        .containsExactly("c");
  }

  @Test
  void aVariableThatOnlyBeginsLikeOursIsLeftAlone() throws IOException {
    setVariable("LLM_BULKHEAD_REDIS_PORT", "tcp://127.0.0.1:6379");

    assertThat(bulkheads("chat.max-concurrent: 1").all()).containsOnlyKeys("chat");
  }

  @Test
  void theSettingsOfClientsReachTheRoutes() throws IOException {
    load("llm-bulkhead.clients: {trust-headers: true, feedback: false, longest-silence: 90s}");

    HttpBulkhead routes = context.getBean(Bulkheads.class).routes();
    var foreign = Map.of(ReservedHeaders.TENANT, List.of("acme"));
    assertThat(routes.callerOf(foreign, Caller.anonymous()).tenant()).contains("acme");
    assertThat(routes.feedbackClassifier()).isPresent();
    assertThat(routes.longestSilence(Duration.ZERO)).hasSeconds(90);
  }

  @Test
  void aMisspeltEnvironmentVariableStopsStartUpToo() {
    setVariable("LLMBULKHEAD_BULKHEADS_CHAT_TOKENBUGET", "9");

    assertThatException()
        .isThrownBy(() -> bulkheads("chat.max-concurrent: 1"))
        .withStackTraceContaining("LLMBULKHEAD_BULKHEADS_CHAT_TOKENBUGET is not a known key");
  }

  @Test
  void aBulkheadTakesItsModelFromWhatIsConfiguredBeforeItsName() throws IOException {
    load(
        """
        spring.ai:
          model.chat: openai
          anthropic.chat.model: claude-sonnet-4-5
          openai.chat.options: { model: gpt-4.1, stop: [a, b] }
          openai.embedding.model: text-embedding-3-small
        llm-bulkhead.bulkheads:
          chat: { max-concurrent: 1 }
          vectors: { max-concurrent: 1, models: text-* }
          exact: { max-concurrent: 1, models: "o*, o3" }
          spread:
            max-concurrent: 1
            models: gemini-*
            deployments:
              spare: { tier: 1, model: gemini-2.5-pro }
              usual: { model: gemini-2.5-flash }
        """);

    assertThat(Stream.of("chat", "vectors", "exact", "spread"))
        .map(name -> context.getBean(Bulkheads.class).get(name).model())
        .containsExactly("gpt-4.1", "text-embedding-3-small", "o3", "gemini-2.5-flash");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0.25 seconds", "minute", "90 seconds", "24 hours", "30 days"})
  void anAllowanceIsReadAsItIsPrinted(String period) {
    String text = "5 tokens per " + period;

    assertThat(AllowanceText.quota("quota", List.of(text)).getFirst()).hasToString(text);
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
                Stream.of("Bulkhead", "Class", "Quota", "Tenant", "ModelPrice")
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
