package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.harness.Table.percent;
import static dev.llmbulkhead.benchmarks.quota.Account.MINUTE;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** One queue over several deployments, beside other ways of spreading calls. */
public final class Deployments implements Experiment {
  private static final List<Account> RULES =
      List.of(Account.named("OpenAI, tokens"), Account.named("Azure, tokens"));
  private static final double[] LOADS = {0.9, 1.2};
  private static final double[] UNEQUAL = {0.6, 0.3, 0.1};
  private static final double[] EQUAL = {0.25, 0.25, 0.25, 0.25};

  private static final List<Function<Fleet, Fleet.Balancer>> BALANCERS =
      List.of(
          BulkheadBalancer::routing,
          BulkheadBalancer::splitting,
          LangChain4jBalancer::new,
          SeeingBalancer::new);

  private final Table table =
      new Table("Case", "**One bulkhead**", "Random split", "Router", "Yardstick");
  private long seed;

  @Override
  public String title() {
    return "Several deployments";
  }

  @Override
  public String description() {
    return """
    The second half of each trace goes to deployments with a quota and a five-minute prompt cache each; routing was tuned
    on the first. The split draws by quota among plain bulkheads. The router is LangChain4j's `FailoverStrategy`
    (`langchain4j-community-model-router` 1.16.0-beta26) over the same draw, with its cooldown cut to 5 s and callers who
    try for the whole minute.

    - **Quotas** of 60%, 30% and 10%: **served / mean wait / 429s**, the mean of the two Azure traces.
    - **Outage** of the largest for the busiest minute: **errors while another had room / extra attempts / time until it
      is back in use**, the worst of those traces at 20% and 60% load.
    - **Caches** of four equal deployments, on Mooncake: **tokens read from a cache / served**. The yardstick has one cache.
    """;
  }

  @Override
  public int order() {
    return 40;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    int half = settings.quick() ? 0 : 1;
    seed = settings.quick() ? 1 : 101;
    List<Trace> given = Trace.given(settings);
    List<Trace> plain =
        given.stream().filter(trace -> !trace.hasPrompts()).map(trace -> trace.half(half)).toList();
    for (Account rule : RULES) {
      for (double load : LOADS) {
        unequalQuotas(plain, rule, load);
      }
    }
    row("Outage, 503s", outages(plain, 503), Deployments::outageCell);
    List<Fleets.Case> timeouts = outages(plain, Fleet.NO_CONNECTION);
    List<Fleets> hung = row("Outage, 10 s timeouts", timeouts, Deployments::outageCell);
    Fleets patient = Fleets.run(timeouts, fleet -> new LangChain4jBalancer(fleet, MINUTE));
    table.note(
        "With its default cooldown of a minute, the router's cell for timeouts is %s."
            .formatted(outageCell(patient)));
    Trace prompts = Trace.withPrompts(given).half(half);
    for (Account rule : RULES) {
      for (double load : LOADS) {
        caches(prompts, rule, load);
      }
    }
    return table.headline(
        "One of three deployments hangs: errors / extra attempts",
        harm(hung.getFirst()),
        "LangChain4j's router, by cooldown: %s or %s".formatted(harm(hung.get(2)), harm(patient)));
  }

  private void unequalQuotas(List<Trace> traces, Account rule, double load) {
    var cases = new ArrayList<Fleets.Case>();
    for (Trace trace : traces) {
      List<Account> accounts = accounts(trace, rule, load, UNEQUAL);
      cases.add(balancer -> new Fleet(accounts, MINUTE, seed).play(trace, balancer));
    }
    row(name("Quotas", rule, load), cases, Fleets::servedWaitAndThrottled);
  }

  private List<Fleets.Case> outages(List<Trace> traces, int status) {
    var cases = new ArrayList<Fleets.Case>();
    for (Trace trace : traces) {
      long start = busiestMinute(trace);
      for (double load : new double[] {0.2, 0.6}) {
        List<Account> accounts = accounts(trace, RULES.getFirst(), load, UNEQUAL);
        cases.add(
            balancer ->
                new Fleet(accounts, MINUTE, seed).failing(start, status).play(trace, balancer));
      }
    }
    return cases;
  }

  private static String outageCell(Fleets all) {
    return harm(all) + " / " + Table.seconds(all.most(Fleet::backAfter));
  }

  private static String harm(Fleets all) {
    return (long) all.most(fleet -> fleet.needlessErrors)
        + " / "
        + percent(all.most(Fleet::extraAttempts), 1);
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
    var cells = new ArrayList<Object>(List.of(name("Caches", rule, load)));
    for (var balancer : BALANCERS) {
      double[] shares = balancer.equals(BALANCERS.getLast()) ? new double[] {1} : EQUAL;
      Fleet fleet =
          new Fleet(accounts(trace, rule, load, shares), MINUTE, seed).play(trace, balancer);
      cells.add(percent(fleet.hits(), 1) + " / " + percent(fleet.servedShare(), 1));
    }
    table.row(cells.toArray());
  }

  /** Adds a row, and returns the runs behind each of its cells. */
  private List<Fleets> row(String name, List<Fleets.Case> cases, Function<Fleets, String> cell) {
    List<Fleets> runs = BALANCERS.stream().map(balancer -> Fleets.run(cases, balancer)).toList();
    table.row(Stream.concat(Stream.of(name), runs.stream().map(cell)).toArray());
    return runs;
  }

  /** Returns accounts with these shares of a quota, of which the trace asks for {@code load}. */
  static List<Account> accounts(Trace trace, Account rule, double load, double... shares) {
    double total = trace.askedOf(rule) / load;
    return Arrays.stream(shares)
        .mapToObj(share -> rule.withAmount((long) (share * total)))
        .toList();
  }

  private static String name(String kind, Account rule, double load) {
    return "%s, %s, load %s".formatted(kind, rule.name().split(",", -1)[0], percent(load, 0));
  }
}
