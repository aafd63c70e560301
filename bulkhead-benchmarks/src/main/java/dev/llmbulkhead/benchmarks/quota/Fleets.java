package dev.llmbulkhead.benchmarks.quota;

import static dev.llmbulkhead.benchmarks.harness.Table.percent;

import dev.llmbulkhead.benchmarks.harness.Table;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The runs behind one cell of a table. */
record Fleets(List<Fleet> runs) {
  /** Traffic and deployments, which any balancer can be given. */
  interface Case {
    Fleet run(Function<Fleet, Fleet.Balancer> balancer);
  }

  static Fleets run(List<Case> cases, Function<Fleet, Fleet.Balancer> balancer) {
    return new Fleets(cases.stream().map(each -> each.run(balancer)).toList());
  }

  double mean(ToDoubleFunction<Fleet> figure) {
    return runs.stream().mapToDouble(figure).average().orElseThrow();
  }

  double most(ToDoubleFunction<Fleet> figure) {
    return runs.stream().mapToDouble(figure).max().orElseThrow();
  }

  String servedWaitAndThrottled() {
    return String.join(
        " / ",
        percent(mean(Fleet::servedShare), 1),
        Table.seconds(mean(Fleet::meanWait)),
        percent(mean(Fleet::throttled), 1));
  }
}
