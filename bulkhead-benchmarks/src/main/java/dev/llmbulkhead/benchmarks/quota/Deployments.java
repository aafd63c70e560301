package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.harness.Table.percent;
import static dev.llmbulkhead.benchmarks.quota.Account.MINUTE;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Predicate;

/** One queue over several deployments, beside other ways of spreading calls. */
public final class Deployments implements Experiment {
  private static final List<Account> RULES =
      List.of(
          Account.named("OpenAI, tokens"),
          Account.named("Azure, tokens"),
          Account.named("Anthropic, input"));
  private static final double[] UNEQUAL = {0.6, 0.3, 0.1};
  private static final double[] EQUAL = {0.25, 0.25, 0.25, 0.25};

  private final Table table =
      new Table(
          "Case", "**One bulkhead**", "Random split", "LangChain4j router", "Yardstick", "Target");
  private int half;
  private long seed;

  @Override
  public String title() {
    return "Several deployments";
  }

  @Override
  public String description() {
    return """
    The traces of the section above are played to deployments with a quota and a five-minute prompt cache each, on
    simulated time. Load is what a trace asks for on average, as a share of all the quotas. A call may wait a minute,
    and has three attempts. The routing was tuned on the first half of each file; this is the second, with another seed.

    - **Unequal quotas** (60%, 30%, 10%). Cells are calls served / mean wait / 429s. The yardstick is one queue that sees
      the providers' counters. Target: 99% of its calls, at no more than 1.25 times its wait.
    - **Outage.** The largest of those fails for the trace's busiest minute, with a quick 503 or a connect timeout of 10 s.
      Cells are errors while another had a fifth of its quota free / failed attempts, and their share of the calls of four
      minutes around it / time from the first call after it until it has served three. Target: none / 2% / 15 s.
    - **Caches** (four equal quotas). Cells are tokens read from a cache / calls served / mean wait. The yardstick is one deployment with
      the whole quota and one cache. Target: 90% of its hits, and twice the split's.

    The split draws by quota among plain bulkheads, and draws another after a failure. The router is `FailoverStrategy`
    of `langchain4j-community-model-router` 1.16.0-beta26 over the same draw, with a cooldown of 5 s in place of its
    default minute, and callers who try again for the whole minute. Without `-Dbench.traces=FOLDER`, traffic is generated.

    A plain bulkhead on one quota trails the yardstick too: presets keep a tenth of a bucket free, and do not know when
    Azure's minute begins. Where Azure's windows are full, a call takes the first that opens, and loses its cache.
    """;
  }

  @Override
  public int order() {
    return 64;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    half = settings.quick() ? 0 : 1;
    seed = settings.quick() ? 1 : 101;
    List<Trace> given = Trace.given();
    List<Trace> plain =
        given.stream().filter(trace -> !trace.hasPrompts()).map(trace -> trace.half(half)).toList();
    for (Trace trace : plain) {
      for (Account rule : RULES) {
        for (double load : new double[] {0.5, 0.9, 1.2}) {
          unequalQuotas(trace, rule, load);
        }
      }
    }
    for (Trace trace : plain) {
      for (double load : new double[] {0.2, 0.6}) {
        outage(trace, load, 503);
        outage(trace, load, Fleet.NO_CONNECTION);
      }
    }
    Trace prompts = Trace.withPrompts(given).half(half);
    for (Account rule : RULES) {
      for (double load : new double[] {0.5, 0.9, 1.2}) {
        caches(prompts, rule, load);
      }
    }
    return table;
  }

  private void unequalQuotas(Trace trace, Account rule, double load) {
    List<Account> accounts = accounts(trace, rule, load, UNEQUAL);
    Function<Function<Fleet, Fleet.Balancer>, Fleet> run =
        balancer -> new Fleet(accounts, MINUTE, seed).play(trace, balancer);
    Fleet best = run.apply(SeeingBalancer::new);
    row(
        name("Unequal quotas", trace, rule.name(), load),
        run.apply(BulkheadBalancer::routing),
        run.apply(BulkheadBalancer::splitting),
        run.apply(LangChain4jBalancer::new),
        best,
        fleet ->
            String.join(
                " / ",
                percent(fleet.servedShare(), 1),
                seconds(fleet.meanWait()),
                percent(fleet.throttled(), 1)),
        ours -> ours.served >= 0.99 * best.served && ours.meanWait() <= 1.25 * best.meanWait());
  }

  private void outage(Trace trace, double load, int status) {
    List<Account> accounts = accounts(trace, RULES.getFirst(), load, UNEQUAL);
    long start = busiestMinute(trace);
    Function<Function<Fleet, Fleet.Balancer>, Fleet> run =
        balancer -> new Fleet(accounts, MINUTE, seed).failing(start, status).play(trace, balancer);
    row(
        name("Outage", trace, status == Fleet.NO_CONNECTION ? "timeouts" : "503s", load),
        run.apply(BulkheadBalancer::routing),
        run.apply(BulkheadBalancer::splitting),
        run.apply(LangChain4jBalancer::new),
        run.apply(SeeingBalancer::new),
        fleet ->
            String.join(
                " / ",
                "" + fleet.needlessErrors,
                fleet.failedAttempts + " (" + percent(fleet.extraAttempts(), 1) + ")",
                seconds(fleet.backAfter())),
        ours -> ours.needlessErrors == 0 && ours.extraAttempts() <= 0.02 && ours.backAfter() <= 15);
  }

  /** Returns the start of the busiest minute, leaving out the first and the last two. */
  private static long busiestMinute(Trace trace) {
    long minute = MINUTE.toNanos();
    int[] calls = new int[(int) (trace.length() / minute) + 1];
    trace.calls().forEach(call -> calls[(int) (call.at() / minute)]++);
    int busiest = 1;
    for (int each = 1; each < calls.length - 2; each++) {
      busiest = calls[each] > calls[busiest] ? each : busiest;
    }
    return busiest * minute;
  }

  private void caches(Trace trace, Account rule, double load) {
    List<Account> accounts = accounts(trace, rule, load, EQUAL);
    Function<Function<Fleet, Fleet.Balancer>, Fleet> run =
        balancer -> new Fleet(accounts, MINUTE, seed).play(trace, balancer);
    Fleet split = run.apply(BulkheadBalancer::splitting);
    Fleet shared =
        new Fleet(accounts(trace, rule, load, 1), MINUTE, seed).play(trace, SeeingBalancer::new);
    row(
        name("Caches", trace, rule.name(), load),
        run.apply(BulkheadBalancer::routing),
        split,
        run.apply(LangChain4jBalancer::new),
        shared,
        fleet ->
            percent(fleet.hits(), 1)
                + " / "
                + percent(fleet.servedShare(), 1)
                + " / "
                + seconds(fleet.meanWait()),
        ours -> ours.hits() >= 0.9 * shared.hits() && ours.hits() >= 2 * split.hits());
  }

  private void row(
      String name,
      Fleet ours,
      Fleet split,
      Fleet router,
      Fleet best,
      Function<Fleet, String> cell,
      Predicate<Fleet> target) {
    table.row(
        name,
        cell.apply(ours),
        cell.apply(split),
        cell.apply(router),
        cell.apply(best),
        Table.verdict(target.test(ours)));
  }

  static List<Account> accounts(Trace trace, Account rule, double load, double... shares) {
    double total = trace.askedOf(rule) / load;
    return Arrays.stream(shares)
        .mapToObj(share -> rule.withAmount((long) (share * total)))
        .toList();
  }

  private static String name(String kind, Trace trace, String detail, double load) {
    return kind
        + ": "
        + trace.name()
        + ", "
        + detail.split(",", -1)[0]
        + ", load "
        + percent(load, 0);
  }

  private static String seconds(double seconds) {
    return String.format(Locale.ROOT, "%.2f s", seconds);
  }
}
