package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.request.ToolDefinition;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a bulkhead with default settings learns of input that requests do not show. */
class HiddenInputTest {
  private static final String GPT = "gpt-4o";
  private static final String CLAUDE = "claude-sonnet-4-6";
  private static final String PROSE =
      "It is a truth that nobody has yet acknowledged. ".repeat(200);

  private LlmBulkhead bulkhead = LlmBulkhead.builder(GPT, 4).build();

  private static LlmRequest.Builder ask(String model) {
    return LlmRequest.builder().model(model).user("And then?").maxTokens(100);
  }

  private static LlmRequest prose(String model) {
    return ask(model).user(PROSE).build();
  }

  private static LlmRequest file(String id) {
    return ask(GPT).user(Block.document(MediaSource.id(id))).build();
  }

  private static LlmRequest after(String response) {
    return ask(GPT).param("previous_response_id", response).build();
  }

  private static long byRules(LlmRequest request) {
    return TokenEstimator.modelAware().inputTokens(request, request.model().orElseThrow());
  }

  private static CallOptions as(String tenant) {
    return CallOptions.defaults().withTenant(tenant);
  }

  private long estimate(String tenant, LlmRequest request) {
    return bulkhead.estimate(request, as(tenant)).input();
  }

  private void call(String tenant, LlmRequest request, TokenUsage usage, Feedback... said) {
    bulkhead.run(
        request,
        as(tenant),
        call -> {
          for (Feedback feedback : said) {
            call.feedback(feedback);
          }
          return call.reportUsage(usage);
        });
  }

  private void calls(int count, String tenant, LlmRequest request, long input) {
    for (int i = 0; i < count; i++) {
      call(tenant, request, TokenUsage.of(input, 10));
    }
  }

  private void respond(String id, LlmRequest request, TokenUsage usage) {
    call("a", request, usage, Feedback.served("", StateId.response(id)), Feedback.served(GPT));
  }

  @Test
  void aChainOfResponsesGrowsAndBranches() {
    long own = byRules(after("r1"));
    respond("r1", ask(GPT).build(), TokenUsage.of(30_000, 500));
    respond("r2", after("r1"), TokenUsage.of(30_500 + own, 700));

    assertThat(estimate("a", after("r1"))).isEqualTo(30_500 + own);
    assertThat(estimate("a", after("r2"))).isEqualTo(31_200 + 2 * own);
    assertThat(estimate("a", after("unheard of"))).isEqualTo(own);
    assertThat(estimate("a", after("r1").toBuilder().extraInputTokens(9000).build()))
        .isEqualTo(30_500 + own);
  }

  @Test
  void instructionsAreNotPassedOnAndReasoningOnlyWithinATurn() {
    LlmRequest first = ask(GPT).system(PROSE).build();
    respond("r", first, TokenUsage.of(byRules(first), 5100).withReasoning(5000));
    Message result = Message.of(Message.Role.TOOL, Block.toolResult("c", "7"));

    assertThat(estimate("a", after("r"))).isBetween(110L, 130L);
    assertThat(estimate("a", after("r").toBuilder().message(result).build()))
        .isBetween(5110L, 5140L);
  }

  @Test
  void aConversationIsAsLongAsItsLastCallLeftIt() {
    LlmRequest next = ask(GPT).param("conversation", "c").build();
    calls(1, "a", next, 50_000);
    calls(1, "a", next, 8000);
    assertThat(estimate("a", next)).isEqualTo(8010 + byRules(next));
  }

  @Test
  void itemsThatAreNamedByIdShareTheOutput() {
    StateId thought = new StateId(Kind.ITEM, "rs_1");
    StateId answer = new StateId(Kind.ITEM, "msg_1");
    TokenUsage usage = TokenUsage.of(20, 900).withReasoning(600);
    call("a", ask(GPT).build(), usage, Feedback.served(GPT, thought, answer));

    LlmRequest next = ask(GPT).reference(thought).reference(answer).build();
    assertThat(estimate("a", next)).isEqualTo(300 + byRules(next));
  }

  @Test
  void aFileAndCachedContentCostWhatTheyDidLastTime() {
    LlmRequest cached = ask("gemini-2.5-pro").param("cachedContent", "cachedContents/1").build();
    calls(1, "a", cached, 100_000);
    calls(1, "a", file("big"), 60_000);
    LlmRequest both = file("big").toBuilder().user(Block.document(MediaSource.id("new"))).build();
    calls(1, "a", both, 60_300);

    assertThat(estimate("a", cached)).isEqualTo(100_000);
    assertThat(estimate("a", file("big"))).isEqualTo(60_000);
    assertThat(estimate("a", file("new"))).isBetween(290L, 320L);
  }

  @Test
  void aNewFileCostsWhatTheTenantsOthersHave() {
    calls(1, "a", file("1"), 40_000);
    assertThat(estimate("a", file("3"))).isEqualTo(byRules(file("3")));
    calls(1, "a", file("2"), 42_000);
    assertThat(estimate("a", file("3"))).isEqualTo(40_000);
  }

  @Test
  void oneTenantMovesNobodyElsesEstimateAndTwoThatAgreeDo() {
    for (LlmRequest request : new LlmRequest[] {file("shared"), prose(CLAUDE)}) {
      long real = byRules(request) * 5 / 4;
      calls(50, "odd", request, 1_000_000);
      assertThat(estimate("new", request)).isEqualTo(byRules(request));

      calls(1, "a", request, real);
      calls(50, "odd", request, 1_000_000);
      assertThat(estimate("new", request)).isEqualTo(real);
    }
  }

  @Test
  void anUnknownTokenizerIsCorrectedAndAKnownOneIsNot() {
    for (String model : new String[] {CLAUDE, "acme-1", "grok-4", GPT}) {
      long rules = byRules(prose(model));
      calls(1, "a", prose(model), 900_000);
      calls(3, "a", prose(model), rules * 3 / 2);
      assertThat(estimate("a", prose(model))).isEqualTo(model.equals(GPT) ? rules : rules * 3 / 2);
    }
  }

  @Test
  void aGatewaysPromptOnShortCallsLeavesLongOnesAlone() {
    calls(9, "a", ask(CLAUDE).build(), 500);
    assertThat(estimate("a", prose(CLAUDE))).isEqualTo(byRules(prose(CLAUDE)));
  }

  @Test
  void hostedToolsLearnApartFromPlainCalls() {
    LlmRequest search =
        prose(CLAUDE).toBuilder().tool(ToolDefinition.ofBuiltIn("web_search")).build();
    LlmRequest mcp = prose(CLAUDE).toBuilder().param("mcp_servers", List.of("s")).build();
    calls(9, "a", search, 45_000);
    calls(9, "a", mcp, 7000);

    assertThat(estimate("a", search)).isEqualTo(45_000);
    assertThat(estimate("a", mcp)).isEqualTo(7000);
    assertThat(estimate("a", prose(CLAUDE))).isEqualTo(byRules(prose(CLAUDE)));
  }

  @Test
  void theRoundsOfAHostedToolAreNotPassedOn() {
    LlmRequest search = ask(GPT).tool(ToolDefinition.ofBuiltIn("web_search")).build();
    respond("r", search, TokenUsage.of(90_000, 400));
    assertThat(estimate("a", after("r"))).isBetween(400L, 450L);
  }

  @Test
  void aDeploymentIsTheModelThatLastReplied() {
    LlmRequest request = prose("prod-east");
    for (String model : new String[] {"gpt-4o-2024-08-06", "gemini-2.0-flash"}) {
      call("a", request, TokenUsage.of(byRules(prose(model)), 1), Feedback.served(model));
      assertThat(estimate("a", request)).isEqualTo(byRules(prose(model)));
      assertThat(estimate("new", request)).isEqualTo(byRules(prose(model)));
    }
  }

  @Test
  void oneTenantsReplyDoesNotRenameAKnownModelForOthers() {
    LlmRequest request = prose(GPT);
    call("odd", request, TokenUsage.of(9, 1), Feedback.served(CLAUDE));
    assertThat(estimate("odd", request)).isEqualTo(byRules(prose(CLAUDE)));
    assertThat(estimate("a", request)).isEqualTo(byRules(request));
  }

  @Test
  void aFigureThatWasLearnedNeverKeepsACallOutForGood() {
    bulkhead = LlmBulkhead.builder(GPT, 4).tokenBudget(50_000).build();
    calls(1, "a", file("f"), 2_000_000);
    assertThat(estimate("a", file("f"))).isBetween(40_000L, 49_900L);

    calls(1, "a", file("f"), 700);
    assertThat(estimate("a", file("f"))).isEqualTo(700);
  }

  @Test
  void aCallThatLetGoOfItsPromptStillTeaches() {
    LlmRequest bare = LlmRequest.builder().model(GPT).build();
    CallOptions ahead = as("a").withReservation(bulkhead.estimate(file("f"), as("a")));
    try (Permit permit = bulkhead.acquire(bare, ahead).orElseThrow()) {
      permit.release(TokenUsage.of(33_000, 5));
    }
    assertThat(estimate("a", file("f"))).isEqualTo(33_000);
  }

  @Test
  void anAdaptiveEstimatorRemembersTooAndIsNotMisledByIt() {
    AdaptiveEstimator adaptive = AdaptiveEstimator.create();
    bulkhead = LlmBulkhead.builder(GPT, 4).estimator(adaptive).build();
    calls(6, "a", file("f"), 33_000);
    calls(6, "a", ask(GPT).tool(ToolDefinition.ofBuiltIn("web_search")).build(), 90_000);

    assertThat(estimate("a", file("f"))).isCloseTo(33_000, withinPercentage(1));
    assertThat(adaptive.corrections()).isEmpty();
  }

  @Test
  void theUsersOwnFiguresStand() {
    TokenEstimator fixed = TokenEstimator.builder().opaqueBlockTokens(70).build();
    for (TokenEstimator own : new TokenEstimator[] {fixed, (request, model) -> 7}) {
      bulkhead = LlmBulkhead.builder(GPT, 4).estimator(own).build();
      calls(6, "a", file("f"), 33_000);
      assertThat(estimate("a", file("f"))).isEqualTo(own.inputTokens(file("f"), GPT));
    }
  }

  @Test
  void theOldestResponsesAreForgottenAndTheNewestAreNot() {
    StateId[] batch = new StateId[250];
    for (int i = 0; i < 70_000; i++) {
      batch[i % batch.length] = StateId.response("r" + i);
      if (i % batch.length == batch.length - 1) {
        call("a", ask(GPT).build(), TokenUsage.of(5000, 0), Feedback.served(GPT, batch));
      }
    }
    assertThat(estimate("a", after("r0"))).isLessThan(100);
    assertThat(estimate("a", after("r69999"))).isGreaterThan(5000);
  }
}
