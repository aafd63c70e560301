package dev.llmbulkhead.matrix;

import java.util.List;

/** The stacks that we support, each at its oldest and its newest version. */
final class Stacks {
  private static final String BOOT = "org.springframework.boot:spring-boot-dependencies:";
  private static final String BOOT_3 = "3.5.16";
  private static final String BOOT_4_OLDEST = "4.0.10";
  private static final String BOOT_4_NEWEST = "4.2.0";
  private static final String OPENAI = "4.109.0";
  private static final String AWS = "2.59.7";

  static final Stack CORE =
      new Stack("The core, called by hand", "any")
          .runs("ByHand")
          .with("bulkhead-core")
          .requires("dev.llmbulkhead", "java.net.http")
          .likelyToBreak("any");

  static final List<Stack> ALL =
      List.of(
          CORE,
          openAi("openai-java", "2.20.1", OPENAI)
              .beside("com.openai:openai-java:$v")
              .likelyToBreak("2.20.1"),
          anthropic("anthropic-java before it was a module", "2.11.1"),
          anthropic("anthropic-java", "2.72.0", "3.19.0")
              .requires("dev.llmbulkhead.anthropic", "com.anthropic.client.okhttp")
              .likelyToBreak("3.19.0"),
          new Stack("LangChain4j", "1.8.0", "1.24.0")
              .runs("LangChain4j")
              .with("bulkhead-langchain4j")
              .beside("dev.langchain4j:langchain4j-open-ai:$v")
              .requires("dev.llmbulkhead.langchain4j", "langchain4j.open.ai")
              .withAllModules()
              .likelyToBreak("1.8.0"),
          bedrock("AWS SDK for Bedrock", "2.36.3", AWS),
          new Stack("google-genai", "1.28.0", "2.6.0")
              .runs("GenAi")
              .with("bulkhead-genai")
              .beside("com.google.genai:google-genai:$v")
              .requires("dev.llmbulkhead.genai")
              .withAllModules()
              .likelyToBreak("1.28.0"),
          new Stack("Spring's RestClient and WebClient", "6.2.19", "7.1.0")
              .runs("SpringWeb")
              .with("bulkhead-spring-web")
              .beside(
                  "org.springframework:spring-webflux:$v", "org.springframework:spring-context:$v")
              .requires("dev.llmbulkhead.springweb", "spring.web", "spring.webflux", "reactor.core")
              .withAllModules(),
          okHttp("OkHttp 4", "4.12.0").beside("com.squareup.okhttp3:okhttp:$v"),
          okHttp("OkHttp 5", "5.1.0", "5.5.1").beside("com.squareup.okhttp3:okhttp-jvm:$v"),
          jdkClient("Jackson 2", "2.13.5", "2.23.0")
              .beside("com.fasterxml.jackson.core:jackson-databind:$v"),
          jdkClient("Jackson 3", "3.0.3", "3.3.0").beside("tools.jackson.core:jackson-databind:$v"),
          jdkClient("Micrometer", "1.15.0", "1.18.1")
              .runs("Micrometer")
              .with("bulkhead-micrometer")
              .beside("io.micrometer:micrometer-core:$v")
              .requires("dev.llmbulkhead.micrometer"),
          withRedis(jdkClient("Lettuce", "6.6.0.RELEASE", "7.9.0.RELEASE"))
              .beside("io.lettuce:lettuce-core:$v"),
          withRedis(jdkClient("Redis beside Reactor Netty", "1.2.18", "1.4.0"))
              .runs("ReactorNetty")
              .beside("io.projectreactor.netty:reactor-netty-http:$v")
              .requires(
                  "reactor.netty.http", "reactor.netty.core", "reactor.core", "io.netty.codec.http")
              .withAllModules(),
          withRedis(jdkClient("Redis beside Netty's HTTP codec", "4.1.141.Final", "4.2.21.Final"))
              .beside("io.netty:netty-codec-http:$v"),
          withRedis(bedrock("Redis beside the AWS SDK's Netty", AWS)).likelyToBreak(AWS),
          withRedis(openAi("Redis and openai-java under Boot's BOM", BOOT_3, BOOT_4_NEWEST))
              .under(BOOT + "$v")
              .beside("com.openai:openai-java:" + OPENAI)
              .likelyToBreak(BOOT_3),
          // Two jars of Spring AI 1.1 share a package, so it cannot be on a module path.
          starter("Spring AI's OpenAI on Boot 3.5", BOOT_3, "openai", "1.1.2")
              .likelyToBreak("1.1.2"),
          starter("Spring AI's Anthropic on Boot 3.5", BOOT_3, "anthropic", "1.1.2"),
          modular(
              starter("Spring AI's OpenAI on Boot 4.0", BOOT_4_OLDEST, "openai", "2.0.0"),
              "openai"),
          starter("Spring AI's Anthropic on Boot 4.0", BOOT_4_OLDEST, "anthropic", "2.0.0")
              .likelyToBreak("2.0.0"),
          modular(
              starter("Spring AI's OpenAI on Boot 4.2", BOOT_4_NEWEST, "openai", "2.0.2"),
              "openai"),
          modular(
              starter("Spring AI's Anthropic on Boot 4.2", BOOT_4_NEWEST, "anthropic", "2.0.2"),
              "anthropic"));

  private Stacks() {}

  private static Stack openAi(String name, String... versions) {
    return new Stack(name, versions)
        .runs("OpenAi")
        .with("bulkhead-openai")
        .requires("dev.llmbulkhead.openai", "openai.java.client.okhttp")
        .withAllModules();
  }

  private static Stack anthropic(String name, String... versions) {
    return new Stack(name, versions)
        .runs("Anthropic")
        .with("bulkhead-anthropic")
        .beside("com.anthropic:anthropic-java:$v");
  }

  private static Stack bedrock(String name, String... versions) {
    return new Stack(name, versions)
        .runs("Bedrock")
        .with("bulkhead-bedrock")
        .beside(
            "software.amazon.awssdk:bedrockruntime:$v",
            "software.amazon.awssdk:netty-nio-client:$v")
        .requires("dev.llmbulkhead.bedrock", "software.amazon.awssdk.http.nio.netty", "jdk.net")
        .withAllModules();
  }

  private static Stack okHttp(String name, String... versions) {
    return new Stack(name, versions)
        .runs("OkHttp")
        .with("bulkhead-okhttp")
        .requires("dev.llmbulkhead.okhttp");
  }

  private static Stack jdkClient(String name, String... versions) {
    return new Stack(name, versions)
        .runs("JdkClient")
        .with("bulkhead-httpclient")
        .requires("dev.llmbulkhead.httpclient");
  }

  private static Stack withRedis(Stack stack) {
    return stack.runs("Redis").with("bulkhead-redis").requires("dev.llmbulkhead.redis");
  }

  private static Stack starter(String name, String boot, String vendor, String springAi) {
    return new Stack(name, springAi)
        .runs("SpringAi")
        .with("bulkhead-spring-boot-starter")
        .under(BOOT + boot, "org.springframework.ai:spring-ai-bom:$v")
        .beside("org.springframework.ai:spring-ai-starter-model-" + vendor);
  }

  private static Stack modular(Stack starter, String adapter) {
    return starter
        .requires("dev.llmbulkhead.spring", "dev.llmbulkhead." + adapter, "org.reactivestreams")
        .requires("spring.boot", "spring.boot.autoconfigure", "spring.context", "spring.beans")
        .requires("spring.core", "spring.ai.client.chat", "spring.ai.model", "reactor.core")
        .withAllModules()
        // Spring AI brings the same module in its Jakarta form.
        .withoutModules("swagger-annotations")
        .withoutModules(
            "bulkhead-(?!" + adapter + ")(openai|anthropic|bedrock|genai|okhttp|spring-web|redis)");
  }
}
