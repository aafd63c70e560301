package dev.llmbulkhead.core.engine;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The way back under the lock, for a timer or an effect that a part of the engine has set up. */
interface Reentry {
  <T extends @Nullable Object> T locked(Supplier<T> step);

  default void later(Runnable step) {
    locked(
        () -> {
          step.run();
          return true;
        });
  }
}
