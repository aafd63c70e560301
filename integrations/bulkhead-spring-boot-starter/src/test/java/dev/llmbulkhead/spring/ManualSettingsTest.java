package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.spring.Manual.Block;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.EnumerablePropertySource;

/** Gives the starter each block of settings in the manual. */
class ManualSettingsTest {
  private static final String FIRST_GUIDE = "protect-a-client.md";

  static Stream<Block> blocks() throws IOException {
    return Manual.blocks().stream();
  }

  /** {@link SharedLimitsTest} and {@link DeploymentPropertiesTest} run those that need servers. */
  static Stream<Block> blocksThatNeedNoServer() throws IOException {
    return blocks().filter(block -> !block.page().matches("(replicas|several-deployments)\\.md"));
  }

  static Stream<Block> variables() throws IOException {
    return blocks().filter(block -> block.language().equals("sh"));
  }

  @ParameterizedTest
  @MethodSource("blocksThatNeedNoServer")
  void eachBlockIsAccepted(Block block) throws IOException {
    Block whole = wholeBulkheadFor(block);

    assertThatNoException().isThrownBy(() -> limitsOf(whole, block));
  }

  @Test
  void theFirstGuideSaysTheSameInThreeWays() throws IOException {
    List<Block> ways = blocks().filter(block -> block.page().equals(FIRST_GUIDE)).toList();

    assertThat(ways).extracting(Block::language).containsExactly("yaml", "properties", "sh");
    for (Block way : ways) {
      assertThat(limitsOf(way)).isEqualTo(limitsOf(ways.getFirst()));
    }
  }

  /** Boot finds a variable by the key that it stands for, so a misspelt one is not found. */
  @ParameterizedTest
  @MethodSource("variables")
  void theVariablesAndPropertiesOfAPageSayWhatItsYamlDoes(Block variables) throws IOException {
    var yaml = wholeBulkheadFor(variables).source();
    var properties = (EnumerablePropertySource<?>) find(variables.page(), "properties").source();

    assertThat(properties.getPropertyNames()).hasSize((int) variables.text().lines().count());
    for (String key : properties.getPropertyNames()) {
      assertThat(variables.source().getProperty(key))
          .as(key)
          .isEqualTo(properties.getProperty(key))
          .isEqualTo(String.valueOf(yaml.getProperty(key)));
    }
  }

  /** A fragment adds to the bulkhead on its own page, or else to that of the first guide. */
  private static Block wholeBulkheadFor(Block block) throws IOException {
    return blocks()
        .filter(other -> other.page().equals(block.page()))
        .filter(other -> other.text().contains("max-concurrent:"))
        .findFirst()
        .orElse(find(FIRST_GUIDE, "yaml"));
  }

  private static Block find(String page, String language) throws IOException {
    return blocks()
        .filter(block -> block.page().equals(page) && block.language().equals(language))
        .findFirst()
        .orElseThrow();
  }

  /** Starts the starter with these settings, of which the last win. */
  private static Limits limitsOf(Block... settings) throws IOException {
    try (var context = new AnnotationConfigApplicationContext()) {
      context.getEnvironment().setConversionService(new ApplicationConversionService());
      var sources = context.getEnvironment().getPropertySources();
      for (Block block : settings) {
        sources.addFirst(block.source());
      }
      context.register(LlmBulkheadAutoConfiguration.class);
      context.refresh();
      return context.getBean(Bulkheads.class).get("chat").limits();
    }
  }
}
