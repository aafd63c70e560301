package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.harness.Table.percent;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;

/** Prompts that are mostly cached, on quotas that do not count cache reads. */
public final class CachedPrompts implements Experiment {
  static final Account ANTHROPIC = Account.named("Anthropic, input");
  private static final Account BEDROCK = Account.named("Bedrock, output × 5");
  private static final String UNSTREAMED = ", not streamed";
  private static final long QUOTA = 800_000;
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final Duration LENGTH = Duration.ofMinutes(10);

  /** Traffic, and the tokens a minute that it is played to. */
  record Load(String name, long quota, BiConsumer<Fleet, Fleet.Balancer> play) {
    Fleet run(Account rule, boolean wholeFirst, long seed, Function<Fleet, Fleet.Balancer> client) {
      Account account = rule.withAmount(quota);
      var fleet =
          new Fleet(List.of(wholeFirst ? account.wholePromptFirst() : account), PATIENCE, seed);
      play.accept(fleet, client.apply(fleet));
      return fleet;
    }
  }

  @Override
  public String title() {
    return "Cached prompts";
  }

  @Override
  public String description() {
    return """
    Anthropic and Bedrock do not count cache reads. They do not say whether a call is first charged its whole prompt and
    corrected at the first token, so both readings are simulated. Each cell is **calls answered, as a share of what a
    client that sees the provider's counters gets / 429s**. The target is 95% / 0.5%. A call may wait 30 s.

    - **Document:** 40 people ask about one text of 100,000 tokens, 10 s after each answer, on 800,000 tokens a minute.
    - **Agents:** 100 share a system prompt of 8,000 tokens, and each turn adds about 1,200, up to 60,000. The same quota.
    - **Mooncake:** the second half of that trace, on a quota of 60% of its prompts' tokens. Without
      `-Dbench.traces=FOLDER`, conversations are generated.

    Caches start empty and keep a prefix for five minutes. Only Anthropic's streams state their input before they end.
    Bedrock sends no rate-limit headers, so it is only run with the quota told.
    """;
  }

  @Override
  public int order() {
    return 65;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    var table =
        new Table(
            "Load",
            "Provider",
            "Charged first",
            "**Told the quota**",
            "**Told nothing**",
            "As a deployment");
    long seed = settings.quick() ? 1 : 101;
    Trace trace = Trace.withPrompts(Trace.given()).half(settings.quick() ? 0 : 1);
    for (Load load :
        List.of(document(true), document(false), agents(true), agents(false), traced(trace))) {
      for (Account rule :
          load.name().endsWith(UNSTREAMED) ? List.of(ANTHROPIC) : List.of(ANTHROPIC, BEDROCK)) {
        for (boolean wholeFirst : new boolean[] {false, true}) {
          Fleet best = load.run(rule, wholeFirst, seed, SeeingBalancer::new);
          Function<Function<Fleet, Fleet.Balancer>, String> cell =
              client -> against(load.run(rule, wholeFirst, seed, client), best);
          table.row(
              load.name(),
              rule.name().split(",", -1)[0],
              wholeFirst ? "the whole prompt" : "the uncached part",
              cell.apply(BulkheadBalancer::splitting),
              rule.equals(BEDROCK) ? "" : cell.apply(BulkheadBalancer::learning),
              cell.apply(BulkheadBalancer::routing));
        }
      }
    }
    return table;
  }

  private static String against(Fleet ours, Fleet best) {
    double share = (double) ours.served / best.served;
    return percent(share, 1)
        + " / "
        + percent(ours.throttled(), 2)
        + ": "
        + Table.verdict(share >= 0.95 && ours.throttled() <= 0.005);
  }

  static Load document(boolean streamed) {
    Prompt text = Prompt.UNIQUE.plus(100_000, new SplittableRandom(0));
    return users("Document", 40, Duration.ofSeconds(10), streamed, text, 100, 0);
  }

  static Load agents(boolean streamed) {
    Prompt system = Prompt.UNIQUE.plus(8_000, new SplittableRandom(0));
    return users("Agents", 100, Duration.ofSeconds(2), streamed, system, 1_200, 60_000);
  }

  /** Users who add to a shared beginning, and start from it again at {@code longest} tokens. */
  private static Load users(
      String name,
      int users,
      Duration pause,
      boolean streamed,
      Prompt shared,
      long added,
      long longest) {
    return new Load(
        name + (streamed ? "" : UNSTREAMED),
        QUOTA,
        (fleet, balancer) -> {
          final class User {
            private final RandomGenerator random = new SplittableRandom(fleet.random.nextLong());
            private Prompt prompt = shared;

            void think() {
              fleet.after((long) (pause.toNanos() * random.nextExponential()), this::ask);
            }

            void ask() {
              prompt =
                  (prompt.tokens() > longest ? shared : prompt)
                      .plus(random.nextLong(added / 4, 7 * added / 4), random);
              Job job = Job.of(prompt.tokens(), random.nextLong(50, 500), prompt, random);
              fleet.offer(balancer, streamed ? job : job.unstreamed(), this::think);
            }
          }
          for (int i = 0; i < users; i++) {
            new User().think();
          }
          fleet.time.advance(LENGTH);
        });
  }

  private static Load traced(Trace trace) {
    return new Load(
        trace.name(),
        trace.askedOf(ANTHROPIC) * 3 / 5,
        (fleet, balancer) -> fleet.play(trace, _ -> balancer));
  }
}
