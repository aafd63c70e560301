package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.simulator.quota.Limit.INPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.OUTPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.REQUESTS;
import static dev.llmbulkhead.simulator.quota.Limit.TOKENS;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.quota.Limit;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.QuotaRule;
import dev.llmbulkhead.simulator.quota.Verdict;
import java.net.URI;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * An account with a provider: its limits a minute, and how they are enforced.
 *
 * @param scarce the limit that the load runs into
 * @param enforcement what the provider does that its documentation leaves open
 */
record Account(
    String name,
    QuotaRule rule,
    Map<Limit, Long> limits,
    Limit scarce,
    UnaryOperator<QuotaJudge.Builder> enforcement) {

  static final Duration MINUTE = Duration.ofMinutes(1);

  private static final String CLAUDE = "claude-sonnet-4-5";
  static final int CLAUDE_WEIGHT_ON_BEDROCK = 5;

  static final List<Account> ALL =
      List.of(
          new Account(
              "OpenAI, tokens",
              QuotaRule.OPENAI,
              Map.of(REQUESTS, 5000L, TOKENS, 450_000L),
              TOKENS,
              QuotaJudge.Builder::requestsPerSecond),
          new Account(
              "OpenAI, requests by the second",
              QuotaRule.OPENAI,
              Map.of(REQUESTS, 500L, TOKENS, 10_000_000L),
              REQUESTS,
              QuotaJudge.Builder::requestsPerSecond),
          new Account(
              "Azure, tokens",
              QuotaRule.AZURE,
              Map.of(REQUESTS, 2700L, TOKENS, 450_000L),
              TOKENS,
              judge -> judge),
          new Account(
              "Azure, requests by 10 s",
              QuotaRule.AZURE,
              Map.of(REQUESTS, 500L, TOKENS, 10_000_000L),
              REQUESTS,
              judge -> judge),
          new Account(
              "Anthropic, input",
              QuotaRule.ANTHROPIC,
              Map.of(REQUESTS, 4000L, INPUT_TOKENS, 450_000L, OUTPUT_TOKENS, 400_000L),
              INPUT_TOKENS,
              QuotaJudge.Builder::requestsPerSecond),
          new Account(
              "Anthropic, output",
              QuotaRule.ANTHROPIC,
              Map.of(REQUESTS, 1000L, INPUT_TOKENS, 2_000_000L, OUTPUT_TOKENS, 40_000L),
              OUTPUT_TOKENS,
              QuotaJudge.Builder::requestsPerSecond),
          new Account(
              "Gemini, fixed windows",
              QuotaRule.GEMINI,
              Map.of(REQUESTS, 2000L, INPUT_TOKENS, 500_000L),
              INPUT_TOKENS,
              QuotaJudge.Builder::fixedWindows),
          new Account(
              "Gemini, continuous",
              QuotaRule.GEMINI,
              Map.of(REQUESTS, 2000L, INPUT_TOKENS, 500_000L),
              INPUT_TOKENS,
              judge -> judge),
          new Account(
              "Bedrock, output × 5",
              QuotaRule.BEDROCK,
              Map.of(REQUESTS, 1000L, TOKENS, 600_000L),
              TOKENS,
              judge -> judge.outputFactor(CLAUDE_WEIGHT_ON_BEDROCK)));

  /** Bedrock does not say how it refills. This is the reading that its preset does not follow. */
  static final Account BEDROCK_IN_WINDOWS =
      new Account(
          "Bedrock, were it fixed windows",
          QuotaRule.BEDROCK,
          Map.of(REQUESTS, 1000L, TOKENS, 600_000L),
          TOKENS,
          judge -> judge.outputFactor(CLAUDE_WEIGHT_ON_BEDROCK).fixedWindows());

  Account {
    limits = new EnumMap<>(limits);
  }

  static Account named(String name) {
    return ALL.stream().filter(account -> account.name.equals(name)).findFirst().orElseThrow();
  }

  /** Returns the amount of the scarce limit. */
  long amount() {
    return Objects.requireNonNull(limits.get(scarce));
  }

  QuotaJudge.Builder judge() {
    var judge = enforcement.apply(QuotaJudge.builder(rule));
    limits.forEach(judge::limit);
    return judge;
  }

  String model() {
    return switch (rule) {
      case OPENAI, AZURE -> "gpt-4o";
      case ANTHROPIC, BEDROCK -> CLAUDE;
      case GEMINI -> "gemini-2.5-flash";
    };
  }

  /** Returns whether a stream states its input with its first event. */
  boolean statesInputFirst() {
    return rule == QuotaRule.ANTHROPIC;
  }

  /** Returns the path of the provider's API, by which the wire reader knows it. */
  URI path() {
    return URI.create(
        switch (rule) {
          case OPENAI -> "/v1/chat/completions";
          case AZURE -> "/openai/deployments/" + model() + "/chat/completions";
          case ANTHROPIC -> "/v1/messages";
          case GEMINI -> "/v1beta/models/" + model() + ":generateContent";
          case BEDROCK -> "/model/anthropic." + model() + "/converse";
        });
  }

  /** Returns the quota as its owner would configure it. */
  Quota quota() {
    return quota(MINUTE);
  }

  /** Returns the quota on scaled time. */
  Quota quota(Duration minute) {
    Quota preset =
        switch (rule) {
          case OPENAI -> Quota.openAi();
          case AZURE -> Quota.azure();
          case ANTHROPIC -> Quota.anthropic();
          case GEMINI -> Quota.gemini();
          case BEDROCK -> Quota.bedrock();
        };
    return limiting(preset, minute);
  }

  /** Returns a preset with this account's limits. */
  Quota limiting(Quota preset, Duration minute) {
    Quota quota = preset;
    for (var limit : limits.entrySet()) {
      quota = quota.limit(Meter.valueOf(limit.getKey().name()), limit.getValue(), minute);
    }
    return quota;
  }

  /** Returns how many calls of a mix the scarce limit allows a minute. */
  double callsPerMinute(Mix mix) {
    int samples = 5000;
    var random = new SplittableRandom(0);
    return (double) amount()
        * samples
        / cost(Stream.generate(() -> mix.next(random)).limit(samples));
  }

  /** Returns what calls cost on the scarce limit, by the judge's prices. */
  long cost(Stream<Job> jobs) {
    var judge = enforcement.apply(QuotaJudge.builder(rule)).limit(scarce, 1L << 40).build();
    jobs.forEach(
        job -> {
          if (judge.arrive(job.demand()) instanceof Verdict.Accepted call) {
            call.produce(job.output());
            call.finish();
          }
        });
    return judge.totals().charged(scarce);
  }

  /** Returns one whose provider charges a cached prompt whole until its first token. */
  Account wholePromptFirst() {
    return new Account(
        name, rule, limits, scarce, judge -> enforcement.apply(judge).wholePromptFirst());
  }

  /** Returns an account with this much of the scarce limit, and no other limit. */
  Account withAmount(long amount) {
    return new Account(name, rule, Map.of(scarce, amount), scarce, enforcement);
  }
}
