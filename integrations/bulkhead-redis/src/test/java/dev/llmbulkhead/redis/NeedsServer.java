package dev.llmbulkhead.redis;

import java.io.IOException;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Skips tests where no server is installed; with {@code -Dredis.required}, fails. */
final class NeedsServer implements ExecutionCondition {
  private static final boolean INSTALLED = isInstalled();

  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
    if (INSTALLED) {
      return ConditionEvaluationResult.enabled(Node.PROGRAM + " is installed");
    }
    String reason =
        "%s cannot be run: install it, or name another with -Dredis.server".formatted(Node.PROGRAM);
    if (Boolean.getBoolean("redis.required")) {
      throw new AssertionError(reason);
    }

    return ConditionEvaluationResult.disabled(reason);
  }

  private static boolean isInstalled() {
    try {
      return new ProcessBuilder(Node.PROGRAM, "--version").start().onExit().join().exitValue() == 0;
    } catch (IOException missing) {
      return false;
    }
  }
}
