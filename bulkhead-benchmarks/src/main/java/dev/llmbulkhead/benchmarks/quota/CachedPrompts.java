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
    Anthropic and Bedrock do not count cache reads. Cells are **calls answered, as a share of the yardstick's / 429s**: the
    worst over both providers, streamed or not, whether or not a cached prompt is first charged whole. A call may wait
    30 s. "Told nothing" is Anthropic alone.

    - **Document:** 40 people ask about one text of 100,000 tokens, on 800,000 tokens a minute.
    - **Agents:** 100 conversations grow from 8,000 to 60,000 tokens, on the same quota.
    - **Mooncake:** the second half of that trace, on 60% of its prompts' tokens.
    """;
  }

  @Override
  public int order() {
    return 41;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    var table = new Table("Load", "**Told the quota**", "**Told nothing**", "Tuned Bucket4j");
    long seed = settings.quick() ? 1 : 101;
    Trace trace = Trace.withPrompts(Trace.given(settings)).half(settings.quick() ? 0 : 1);
    List<Account> both = List.of(ANTHROPIC, BEDROCK);
    for (List<Load> loads :
        List.of(
            List.of(document(true), document(false)),
            List.of(agents(true), agents(false)),
            List.of(traced(trace)))) {
      table.row(
          loads.getFirst().name(),
          worst(loads, both, seed, BulkheadBalancer::splitting),
          worst(loads, List.of(ANTHROPIC), seed, BulkheadBalancer::learning),
          worst(loads, both, seed, Bucket4jGate::balancer));
    }
    return table;
  }

  private static String worst(
      List<Load> loads, List<Account> rules, long seed, Function<Fleet, Fleet.Balancer> client) {
    double answered = Double.MAX_VALUE;
    double throttled = 0;
    for (Load load : loads) {
      for (Account rule : rules) {
        for (boolean wholeFirst : new boolean[] {false, true}) {
          Fleet best = load.run(rule, wholeFirst, seed, SeeingBalancer::new);
          Fleet tried = load.run(rule, wholeFirst, seed, client);
          answered = Math.min(answered, (double) tried.served / best.served);
          throttled = Math.max(throttled, tried.throttled());
        }
      }
    }
    return percent(answered, 1) + " / " + percent(throttled, 2);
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
        name,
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
