package dev.llmbulkhead.races;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jetbrains.kotlinx.lincheck.Actor;
import org.jetbrains.kotlinx.lincheck.execution.ExecutionScenario;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Validate;
import org.jetbrains.lincheck.datastructures.verifier.EpsilonVerifier;

/**
 * Runs a race under Lincheck's model checker, which tries its schedules in order of how often they
 * switch threads. Lincheck makes one instance of this class for each schedule.
 */
public final class Schedules {
  private static final int SCHEDULES = Integer.getInteger("schedules", 100);

  /** Code that is only run under the lock, or touches nothing shared, is one step. */
  private static final List<String> ATOMIC_CLASSES =
      List.of(
          "dev.llmbulkhead.core.ledger.",
          "dev.llmbulkhead.core.queue.",
          "dev.llmbulkhead.core.rate.",
          "dev.llmbulkhead.core.report.",
          "dev.llmbulkhead.core.route.",
          "dev.llmbulkhead.core.upstream.",
          "dev.llmbulkhead.core.usage.",
          "dev.llmbulkhead.core.run.Dropped",
          "dev.llmbulkhead.snapshot.",
          "dev.llmbulkhead.dedup.RequestKey",
          "dev.llmbulkhead.spi.");

  /** The engine's parts. Their lambdas are timers and effects, which run outside the lock. */
  private static final Pattern UNDER_THE_LOCK =
      Pattern.compile(
          ".*\\.engine\\.(State|Admissions|Dispatcher|Verdicts|Reports|Endings|Confirmations|Rejections|Bills|Parking)");

  private static final Set<String> outcomes = new TreeSet<>();
  private static Consumer<Race> setUp;

  private final Race race = new Race();

  public Schedules() {
    setUp.accept(race);
  }

  /**
   * Explores a race. Its outcomes must be exactly {@code expected}: any other is a fault, and a
   * missing one means that the search never reached one side of the race.
   */
  static synchronized void explore(Consumer<Race> race, String... expected) {
    setUp = race;
    outcomes.clear();
    tryFirst(SCHEDULES);
    if (!outcomes.containsAll(List.of(expected))) {
      tryFirst(40 * SCHEDULES);
    }
    assertThat(outcomes).containsExactlyInAnyOrder(expected);
  }

  private static void tryFirst(int schedules) {
    new ModelCheckingOptions()
        .iterations(0)
        .addCustomScenario(scenario(new Schedules().race.racers.size()))
        .invocationsPerIteration(schedules)
        .minimizeFailedScenario(false)
        .verifier(EpsilonVerifier.class)
        .loopBound(5_000)
        .addGuarantee(
            forClasses(name -> ATOMIC_CLASSES.stream().anyMatch(name::startsWith))
                .allMethods()
                .treatAsAtomic())
        .addGuarantee(
            forClasses(name -> UNDER_THE_LOCK.matcher(name).matches())
                .methods(name -> !name.startsWith("lambda$"))
                .treatAsAtomic())
        .addGuarantee(forClasses("dev.llmbulkhead.core.engine.Guard").methods("standBack").ignore())
        .addGuarantee(forClasses(Schedules.class.getName()).methods("noteOutcome").ignore())
        .check(Schedules.class);
  }

  private static ExecutionScenario scenario(int threads) {
    Method run;
    try {
      run = Schedules.class.getMethod("run", int.class);
    } catch (NoSuchMethodException e) {
      throw new LinkageError("Schedules.run", e);
    }
    List<List<Actor>> parallel =
        IntStream.range(0, threads).mapToObj(i -> List.of(new Actor(run, List.of(i)))).toList();
    return new ExecutionScenario(List.of(), parallel, List.of(), null);
  }

  public void run(int thread) {
    race.racers.get(thread).run();
  }

  @Validate
  public void finish() {
    noteOutcome();
  }

  /** Hidden from Lincheck, which would undo the write before the next schedule. */
  private void noteOutcome() {
    outcomes.add(race.finish());
  }
}
