package dev.llmbulkhead.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import dev.llmbulkhead.spring.web.Replies;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** Tenants' limits, prices and the usage store, as properties. */
class AllowancePropertiesTest {
  private AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();

  private Bulkheads load(String yaml) throws IOException {
    new YamlPropertySourceLoader()
        .load("application.yml", new ByteArrayResource(yaml.getBytes(UTF_8)))
        .forEach(context.getEnvironment().getPropertySources()::addLast);
    context.register(LlmBulkheadAutoConfiguration.class);
    context.refresh();
    return context.getBean(Bulkheads.class);
  }

  private static Admission ask(LlmBulkhead bulkhead, String model) {
    return bulkhead.acquire(
        LlmRequest.builder().model(model).user("Hi").maxTokens(10).build(),
        CallOptions.defaults().withTenant("acme"));
  }

  private static BigDecimal spent(LlmBulkhead bulkhead) {
    return bulkhead.usage().balances(Account.tenant("acme")).stream()
        .filter(balance -> balance.limit().unit() == Unit.MONEY)
        .findFirst()
        .orElseThrow()
        .used();
  }

  @Test
  void theManualsExampleReachesTheBulkheads() throws IOException {
    Bulkheads all = load(Manual.yamlWith("prod_EU"));

    Limits chat = all.get("chat").limits();
    assertThat(chat.allowances().eachTenant())
        .containsExactly(
            Allowance.of(Unit.REQUESTS, 60, Cycle.rolling(Duration.ofMinutes(1))),
            Allowance.of(Unit.TOKENS, 1_000_000, Cycle.rolling(Duration.ofDays(1))),
            Allowance.of(Unit.MONEY, 25, Cycle.month(ZoneId.of("Europe/Paris"))));
    assertThat(chat.allowances().total())
        .containsExactly(Allowance.of(Unit.MONEY, 5_000, Cycle.month(UTC)));
    assertThat(chat.allowances().byTenant()).containsOnlyKeys("Acme, Inc.");
    assertThat(chat.classes().get("free").allowances().all())
        .map(Allowance::toString)
        .containsExactly("0.5 per day in UTC", "20000000 tokens per day in UTC");

    ask(all.get("chat"), "prod_EU.v2").orElseThrow().release(TokenUsage.of(1_000, 100));
    ask(all.get("chat"), "prod_EU.v2").orElseThrow().release(TokenUsage.of(200_001, 0));
    assertThat(spent(all.get("chat"))).isEqualByComparingTo("1.003505");
  }

  @Test
  void namesThatBootWouldFoldTogetherStayApart() throws IOException {
    Bulkheads all =
        load(
            """
            llm-bulkhead.bulkheads.chat:
              max-concurrent: 1
              tenants:
                - { name: a-b, quota: 1 requests per second }
                - { name: A_B, quota: 2 input tokens per 90s }
                - { name: "a@b.c[0] ", quota: [3 output-tokens per hour, 4k tokens per PT1M] }
                - { name: "007", spend: 1_000.25 per 1h }
            """);

    assertThat(all.get("chat").limits().allowances().byTenant())
        .hasToString(
            "{007=[1000.25 per hour], A_B=[2 input tokens per 90 seconds], a-b=[1 requests per"
                + " second], a@b.c[0] =[4000 tokens per minute, 3 output tokens per hour]}");
  }

  @Test
  void variablesSetLimitsToo() throws IOException {
    Map<String, Object> variables =
        Map.of(
            "LLM_BULKHEAD_USAGE_STORE", "memory",
            "LLM_BULKHEAD_BULKHEADS_CHAT_TENANT_SPEND", "1 per day, 9 per week",
            "LLM_BULKHEAD_BULKHEADS_CHAT_TENANTS_0_NAME", "Big_One",
            "LLM_BULKHEAD_BULKHEADS_CHAT_TENANTS_0_SPEND", "7 per day");
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new SystemEnvironmentPropertySource("a-systemEnvironment", variables));

    Bulkheads all =
        load("llm-bulkhead.bulkheads.chat: {max-concurrent: 1, tenant-spend: 2 per 1h}");

    Allowances allowances = all.get("chat").limits().allowances();
    assertThat(allowances.eachTenant()).hasToString("[1 per day in UTC, 9 per week in UTC]");
    assertThat(allowances.byTenant()).hasToString("{Big_One=[7 per day in UTC]}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          tenant-spend: 25 per month            | | chat: llm-bulkhead.usage-store is not set
          tenant-spend: 25 per month            | | choose redis or jdbc, or memory
          tenant-spend: 25                      | | chat: tenant-spend has '25', but each limit must be like
          tenant-spend: "1,000 per hour"        | | tenant-spend has '1'
          tenant-spend: $5 per hour             | | must be a plain number
          tenant-spend: 5 tokens per hour       | | tenant-spend has '5 tokens per hour'
          tenant-quota: 5 per hour              | | tenant-quota has '5 per hour'
          tenant-quota: 1.5 tokens per hour     | | must be a whole number
          spend: 5 per day in Mars/Base         | | spend has '5 per day in Mars/Base': cycle is
          spend: "5 per hour, 6 per 60m"        | | at most one for each unit and cycle
          classes.free.quota: lots              | | chat.classes.free: quota has 'lots'
          tenants: [{spend: 1 per hour}]        | | chat.tenants[0]: name is not set
          tenants: [{name: a}, {name: a}]       | | chat.tenants[1]: name is that of an earlier
          tenants: [{name: 007}]                | | tenants.0.name was read as 7
          tenants: [{name: a, spent: 1}]        | | tenants.0.spent is not a known key
          mode: enforce | usage-store: redis    | usage-store is redis, but there is no Lettuce
          mode: enforce | usage-store: jdbc     | usage-store is jdbc, but there is no DataSource
          mode: enforce | usage-store: disk     | llm-bulkhead.usage-store
          mode: enforce | prices.file: no.json  | prices: file is 'no.json', which cannot be read
          mode: enforce | prices.providers: aws | prices: providers is set, but file is not
          mode: enforce | prices.models: [{name: m, input: 1}] | prices.models[0]: name, input and output
          mode: enforce | prices.models: [{name: m, input: -1, output: 1}] | prices.models[0]:
          mode: enforce | prices.models: [{name: m, input: 1, output: 1, above: 9}] | above must be set in each
          """)
  void aWrongValueStopsStartUpAndIsNamed(String ofBulkhead, String atTop, String message) {
    String yaml =
        "llm-bulkhead: {bulkheads.chat: {max-concurrent: 1, %s}, %s}"
            .formatted(ofBulkhead, Objects.requireNonNullElse(atTop, ""));

    assertThatException().isThrownBy(() -> load(yaml)).withStackTraceContaining(message);
  }

  @Test
  void aPriceFileTakesThePlaceOfTheTable(@TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("data.json"),
            """
            [{"id": "shop", "name": "Shop", "api_pattern": "shop", "models": [
              {"id": "m", "match": {"equals": "m"}, "prices": {"input_mtok": 3, "output_mtok": 0}}]}]
            """);

    LlmBulkhead chat =
        load("""
        llm-bulkhead:
          prices: {file: '%s', providers: shop}
          bulkheads.chat: {max-concurrent: 1, tenant-spend: 1 per hour}
        """
                .formatted(file))
            .get("chat");

    ask(chat, "m").orElseThrow().release(TokenUsage.of(1_000, 1));
    assertThat(spent(chat)).isEqualByComparingTo("0.003");
    assertThat(((Rejection) ask(chat, "gpt-4o")).reason()).isEqualTo(RejectReason.NO_PRICE);
  }

  @Test
  void allBulkheadsDrawOnOneDatabaseThatOutlastsTheApplication() throws IOException {
    var database = new JdbcDataSource();
    database.setURL("jdbc:h2:mem:starter;DB_CLOSE_DELAY=-1");
    String yaml =
        """
        llm-bulkhead:
          usage-store: jdbc
          jdbc: {write-interval: 1h, timeout: 30s, outage-grace: 2h, table-prefix: shop_}
          bulkheads:
            chat: {max-concurrent: 1, tenant-spend: 1 per 30d}
            other: {max-concurrent: 1, tenant-spend: 1 per 30d, models: []}
        """;
    context.registerBean(DataSource.class, () -> database);
    ask(load(yaml).get("chat"), "gpt-4o").orElseThrow().release(TokenUsage.of(1_000, 100));
    context.close();

    context = new AnnotationConfigApplicationContext();
    context.registerBean(DataSource.class, () -> database);

    assertThat(spent(load(yaml).get("other"))).isEqualByComparingTo("0.0035");
    context.close();
  }

  @Test
  void aStoreBeanIsUsedAndItsOutageIsA503() throws IOException {
    var lost =
        (UsageStore)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {UsageStore.class},
                (_, method, _) ->
                    switch (method.getName()) {
                      case "forget" -> Long.MAX_VALUE;
                      case "hashCode" -> 0;
                      default -> CompletableFuture.failedFuture(new IOException("down"));
                    });
    context.getBeanFactory().registerSingleton("store", lost);
    Bulkheads all = load("llm-bulkhead.bulkheads.chat: {max-concurrent: 1, spend: 1 per month}");

    var reply = Replies.to((Rejection) ask(all.get("chat"), "gpt-4o"));

    assertThat(reply.getStatusCode().value()).isEqualTo(503);
    assertThat(reply.getHeaders().getFirst("retry-after")).isNotNull();
  }
}
