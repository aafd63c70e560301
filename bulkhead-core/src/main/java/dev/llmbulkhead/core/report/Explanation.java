package dev.llmbulkhead.core.report;

import static dev.llmbulkhead.core.report.Words.count;
import static dev.llmbulkhead.core.report.Words.tenant;
import static dev.llmbulkhead.core.report.Words.time;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.llmbulkhead.Mode;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.report.Journal.Refusal;
import dev.llmbulkhead.core.report.Traffic.Started;
import dev.llmbulkhead.core.report.Traffic.Waiting;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.usage.Balance;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A bulkhead's state in words: what binds, who waits, who uses most, and what was learned. */
public final class Explanation {
  /** How many tenants a list names. */
  public static final int NAMED = 5;

  /** A limit that has refused nothing for this long no longer binds. */
  private static final long LATELY = Duration.ofMinutes(1).toNanos();

  private final StringBuilder text = new StringBuilder();
  private final BulkheadStats stats;
  private final Traffic traffic;
  private final List<Refusal> refusals;
  private final long now;

  public Explanation(BulkheadStats stats, Traffic traffic, Journal journal) {
    this.stats = stats;
    this.traffic = traffic;
    this.refusals = journal.latestRefusals();
    this.now = journal.now();
  }

  /** Returns the text. {@code balances} gives those worth showing, and may find the store away. */
  public String write(String name, Mode mode, Supplier<List<Balance>> balances) {
    String doing = mode == Mode.OBSERVE ? "only observes" : "enforces";
    line(
        stats.closed()
            ? "Bulkhead '%s' is closed.".formatted(name)
            : "Bulkhead '%s' %s revision %s of its limits."
                .formatted(name, doing, stats.limits().revision()));
    line(whatBinds());
    var state = new StateLines(stats);
    section("In use", state.inUse());
    section("Waiting", waiting());
    section("Latest refusals", refused());
    section(
        "Largest users, in the latest " + count(traffic.started().size(), "call") + " of tenants",
        users());
    section("Allowances", allowances(balances));
    section("Learned from the provider", state.learned());
    return text.toString();
  }

  private void line(String line) {
    text.append(Words.oneLine(line)).append('\n');
  }

  private void section(String title, List<String> lines) {
    if (!lines.isEmpty()) {
      text.append('\n');
      line(title + ":");
      lines.forEach(each -> line("  " + each));
    }
  }

  private String whatBinds() {
    if (!traffic.waiting().isEmpty()) {
      Waiting oldest = traffic.waiting().getFirst();
      return "What binds: %s, which has held the oldest of %s for %s."
          .formatted(
              words(oldest.limit()),
              count(stats.pending(), "waiting call"),
              time(oldest.longest()));
    }
    Stream<Refusal> lately =
        refusals.stream()
            .filter(each -> each.limit() != null && now - each.at() < LATELY)
            .filter(each -> each.reason() != RejectReason.ABORTED);
    return largestFirst(lately, each -> words(each.limit()), List::size)
        .findFirst()
        .map(
            most ->
                "What binds: %s, which %s %s%s in the last minute."
                    .formatted(
                        words(most.getFirst().limit()),
                        most.stream().allMatch(Refusal::bypassed)
                            ? "would have delayed or refused"
                            : "refused",
                        refusals.size() == Recent.KEPT ? "at least " : "",
                        count(most.size(), "call")))
        .orElse("No limit binds: no call waits, and no limit has refused one in the last minute.");
  }

  private List<String> waiting() {
    var lines = new ArrayList<String>();
    for (Waiting each : traffic.waiting()) {
      lines.add(
          "%s of %s%s, for up to %s, held by %s"
              .formatted(
                  count(each.calls(), "call"),
                  tenant(each.tenant()),
                  each.admissionClass() == null ? "" : " in class '" + each.admissionClass() + "'",
                  time(each.longest()),
                  words(each.limit())));
    }
    int others = stats.pending() - traffic.waiting().stream().mapToInt(Waiting::calls).sum();
    if (others > 0) {
      lines.add(count(others, "call") + " of other tenants");
    }
    return lines;
  }

  private List<String> refused() {
    return largestFirst(
            refusals.stream(),
            each -> new Refusal(0, null, each.reason(), each.limit(), each.bypassed()),
            List::size)
        .map(this::refusedAlike)
        .toList();
  }

  private String refusedAlike(List<Refusal> alike) {
    Refusal any = alike.getFirst();
    long age = alike.stream().mapToLong(each -> now - each.at()).min().orElseThrow();
    return "%s %s%s%s, the last %s ago: %s"
        .formatted(
            alike.size(),
            any.reason().name().toLowerCase(Locale.ROOT),
            any.limit() == null ? "" : " by " + words(any.limit()),
            any.bypassed() ? " (only observed: they ran, and might only have waited)" : "",
            time(age),
            largestFirst(alike.stream(), each -> tenant(each.tenant()), List::size)
                .limit(NAMED)
                .map(own -> own.size() + " of " + tenant(own.getFirst().tenant()))
                .collect(joining(", ")));
  }

  private List<String> users() {
    long all = tokens(traffic.started());
    return largestFirst(
            traffic.started().stream(),
            Started::tenant,
            all == 0 ? List::size : Explanation::tokens)
        .limit(NAMED)
        .map(
            own ->
                tenant(own.getFirst().tenant())
                    + ": "
                    + count(own.size(), "call")
                    + (all == 0
                        ? ""
                        : ", %s%% of the tokens reserved".formatted(100 * tokens(own) / all)))
        .toList();
  }

  private static long tokens(List<Started> calls) {
    return calls.stream().mapToLong(Started::tokens).sum();
  }

  private static List<String> allowances(Supplier<List<Balance>> balances) {
    try {
      return balances.get().stream().map(Explanation::allowance).toList();
    } catch (IllegalStateException outage) {
      return List.of("unknown, as the usage store cannot be reached");
    }
  }

  private static String allowance(Balance balance) {
    String name = balance.account().name();
    String whose =
        switch (balance.account().kind()) {
          case TENANT -> tenant(name);
          case CLASS -> "class '" + name + "'";
          case BULKHEAD -> "all calls";
        };
    return "%s: %s used and %s left of %s"
        .formatted(
            whose,
            balance.used().stripTrailingZeros().toPlainString(),
            balance.left().stripTrailingZeros().toPlainString(),
            balance.limit());
  }

  private static String words(@Nullable Limit limit) {
    return limit == null ? "the wait for a store's answer" : limit.description();
  }

  private static <T> Stream<List<T>> largestFirst(
      Stream<T> items, Function<T, Object> key, ToLongFunction<List<T>> size) {
    return items.collect(groupingBy(key, LinkedHashMap::new, toList())).values().stream()
        .sorted(Comparator.comparingLong(size).reversed());
  }
}
