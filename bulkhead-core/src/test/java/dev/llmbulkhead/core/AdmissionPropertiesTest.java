package dev.llmbulkhead.core;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** Random sequences of operations under random limits, with either queue and with deployments. */
@Tag("slow")
class AdmissionPropertiesTest {
  record Step(Audit.Action action, long seed) {}

  @Property(seed = "1")
  void noGrantPassesALimitOrJumpsTheLineAndTheHoldsSumToTheLedger(
      @ForAll long limits,
      @ForAll boolean fair,
      @ForAll boolean routed,
      @ForAll("anySteps") List<Step> steps) {
    var audit = new Audit(limits, fair, routed);
    steps.forEach(step -> audit.play(step.action(), step.seed()));
    audit.finish();
  }

  /** Only an overrun or a change of limits may put one class into the floor of another. */
  @Property(seed = "2")
  void floorsStayAvailable(
      @ForAll long limits,
      @ForAll boolean fair,
      @ForAll boolean routed,
      @ForAll("stepsWithinLimits") List<Step> steps) {
    var audit = new Audit(limits, fair, routed);
    for (Step step : steps) {
      audit.play(step.action(), step.seed());
      audit.checkFloorsAreAvailable();
    }
    audit.finish();
  }

  @Provide
  Arbitrary<List<Step>> anySteps() {
    return stepsAmong(EnumSet.allOf(Audit.Action.class));
  }

  @Provide
  Arbitrary<List<Step>> stepsWithinLimits() {
    return stepsAmong(EnumSet.range(Audit.Action.ACQUIRE, Audit.Action.WAIT));
  }

  private static Arbitrary<List<Step>> stepsAmong(Set<Audit.Action> actions) {
    var weighted = new ArrayList<>(actions);
    weighted.addAll(Collections.nCopies(5, Audit.Action.ACQUIRE));
    weighted.add(Audit.Action.RELEASE);
    return Combinators.combine(Arbitraries.of(weighted), Arbitraries.longs())
        .as(Step::new)
        .list()
        .ofMinSize(30)
        .ofMaxSize(90)
        .withoutEdgeCases();
  }
}
