package dev.llmbulkhead.spring.autoconfigure;

import java.util.function.BooleanSupplier;
import org.springframework.context.SmartLifecycle;

/** Writes the last charges once calls have ended, just before Redis is disconnected in phase 0. */
final class StoreShutdown implements SmartLifecycle {
  private final Runnable closeStore;
  private final BooleanSupplier contextIsClosing;

  StoreShutdown(Runnable closeStore, BooleanSupplier contextIsClosing) {
    this.closeStore = closeStore;
    this.contextIsClosing = contextIsClosing;
  }

  @Override
  public int getPhase() {
    return 1;
  }

  @Override
  public boolean isRunning() {
    return true;
  }

  @Override
  public void start() {}

  @Override
  public void stop() {
    if (contextIsClosing.getAsBoolean()) {
      closeStore.run();
    }
  }
}
