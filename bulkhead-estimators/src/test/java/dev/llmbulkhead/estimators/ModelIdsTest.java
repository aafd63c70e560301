package dev.llmbulkhead.estimators;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.estimators.model.Catalogue;
import dev.llmbulkhead.request.LlmRequest;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModelIdsTest {
  private static final LlmRequest REQUEST =
      LlmRequest.builder().user("Order 12345678 ships today. 订单今天发货。".repeat(20)).build();

  @ParameterizedTest
  @CsvSource({
    "GPT-4O-2024-08-06, gpt-4o, gpt-4",
    "gpt-4o-mini-2024-07-18, gpt-4o-mini, gpt-4o",
    "gpt-4-1106-preview, gpt-4, gpt-4.1",
    "gpt-4.1-2025-04-14, gpt-4o, gpt-4",
    "gpt-35-turbo, gpt-4, gpt-4o",
    "ft:gpt-4o-mini-2024-07-18:acme:claude-killer:x1, gpt-4o-mini, claude",
    "prod_GPT-4o, gpt-4o, gpt-4",
    "gpt4o-east, gpt-4o, gpt-4",
    "openai/o3, o1, o4-mini",
    "openai.gpt-oss-120b-1:0, gpt-oss:20b, gpt-4o",
    "claude-sonnet-4-20250514, claude-opus-4-1, claude-sonnet-4-5",
    "claude-3-5-haiku-latest, claude-3-haiku, claude",
    "anthropic/claude-3.7-sonnet:thinking, claude-3-7-sonnet, claude-3-haiku",
    "anthropic/claude-sonnet-4.6, claude-sonnet-4-6, claude-sonnet-4",
    "us.anthropic.claude-sonnet-4-5-20250929-v1%3A0, claude-sonnet-4-5, claude-sonnet-4",
    "arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-opus-4-7, claude-opus-4-7,"
        + " claude",
    "claude-opus-4-5@20251101, claude-opus-4-5, claude-opus-4",
    "claude-opus-5, claude-fable-5-1, claude-opus-4-6",
    "publishers/google/models/gemini-2.5-pro, gemini-2.5-flash, gemini-3",
    "google/gemini-2.0-flash-exp:free, gemini-1.5-pro, gemini-2.5",
    "meta.llama3-3-70b-instruct-v1:0, Meta-Llama-3.1-8B, llama3",
    "Qwen/Qwen3-32B, qwen3:0.6b, llama3",
    "mistralai/mistral-small-3.2-24b-instruct, mistral-large-latest, mixtral",
    "mistral.magistral-small-2509, devstral:24b, mixtral",
    "mistral.mistral-7b-instruct-v0:2, open-mixtral-8x22b, mistral-nemo",
    "us.mistral.pixtral-large-2502-v1:0, mistral:7b, pixtral-12b",
    "mistral.mixtral-8x7b-instruct-v0:1, mixtral, mistral-medium",
    "us.deepseek.r1-v1:0, deepseek-chat, qwen3",
    "deepseek-ai/DeepSeek-R1-Distill-Llama-70B, llama3, deepseek/deepseek-r1",
    "deepseek-r1:32b, qwen3, deepseek-r1:671b",
    "us.amazon.nova-lite-v1:0, amazon/nova-pro-v1, grok",
    "x-ai/grok-4-fast, grok3, gpt-4o",
    "meta-llama/llama-4-scout-17b-16e-instruct, us.meta.llama4-maverick-17b, llama3",
    "moonshotai/kimi-k2, z-ai/glm-4.6, qwen3",
    "cohere.command-r-plus-v1:0, phi4:14b, gpt-4",
  })
  void anIdFindsItsModel(String id, String sameAs, String unlike) {
    assertThat(Catalogue.find(id).orElseThrow())
        .isEqualTo(Catalogue.find(sameAs).orElseThrow())
        .isNotEqualTo(Catalogue.find(unlike).orElseThrow());
  }

  @ParameterizedTest
  @ValueSource(strings = {"novasoft-chat", "command-center", "glmr"})
  void aWordThatOnlyStartsLikeAShortNameIsNotThatModel(String id) {
    assertThat(Catalogue.find(id)).isEmpty();
  }

  @Test
  void claudeCountsMoreFromVersion47() {
    TokenEstimator estimator = TokenEstimator.modelAware();

    assertThat(estimator.inputTokens(REQUEST, "claude-opus-4-7"))
        .isGreaterThan(estimator.inputTokens(REQUEST, "claude-opus-4-6") * 5 / 4);
  }

  @Test
  void anUnknownModelGetsACautiousEstimateAndOneNotice() {
    List<String> notices = new ArrayList<>();
    TokenEstimator estimator = TokenEstimator.builder().onUnknownModel(notices::add).build();

    for (String known : List.of("gpt-4o", "gpt-4", "gemini", "llama3", "qwen3", "claude-3")) {
      assertThat(estimator.inputTokens(REQUEST, "Acme-1"))
          .isEqualTo(estimator.inputTokens(REQUEST, "acme-1"))
          .isGreaterThan(estimator.inputTokens(REQUEST, known));
    }
    assertThat(notices).containsExactly("Acme-1");
  }

  @Test
  void aNoticeThatThrowsFailsNoEstimate() {
    TokenEstimator estimator =
        TokenEstimator.builder()
            .onUnknownModel(
                id -> {
                  throw new IllegalStateException(id);
                })
            .build();

    assertThat(estimator.inputTokens(REQUEST, "acme")).isPositive();
  }

  @Test
  void aFloodOfUnknownIdsGivesABoundedNumberOfNotices() {
    List<String> notices = new ArrayList<>();
    TokenEstimator estimator = TokenEstimator.builder().onUnknownModel(notices::add).build();
    for (int i = 0; i < 3000; i++) {
      assertThat(estimator.inputTokens(REQUEST, "acme-" + i % 1500)).isPositive();
    }

    assertThat(notices).hasSize(1024).doesNotHaveDuplicates();
  }
}
