package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.usage.Figures;
import org.jspecify.annotations.Nullable;

/** The work that runs on one admitted call's slot and tokens, and keeps them held until it ends. */
final class Attempts {
  /** Attempts that are running or waiting, and stages that have not completed. */
  int open;

  /** Whether an attempt is using the quota charge that the call paid at admission. */
  boolean chargeTaken;

  // How the call's own caller ended it, while work was still open.
  Outcome outcome = Outcome.UNKNOWN;
  @Nullable TokenUsage given;

  /** The sum of the attempts' usage, and whether each part of it was complete. */
  @Nullable TokenUsage total;

  boolean complete = true;

  /** How many parts that sum has. */
  int summed;

  void ended(Ending attempt) {
    TokenUsage usage = attempt.usage();
    if (usage != null) {
      summed++;
      complete &= attempt.complete();
      total = total == null ? usage : Figures.sum(total, usage);
    }
    open--;
  }
}
