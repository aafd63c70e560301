package dev.llmbulkhead.spring.autoconfigure;

import java.util.function.BooleanSupplier;
import org.springframework.context.SmartLifecycle;

/** Leaves the stores once calls have ended, just before Redis is disconnected in phase 0. */
final class StoreShutdown implements SmartLifecycle {
  private final Runnable leaveStores;
  private final BooleanSupplier contextIsClosing;

  StoreShutdown(Runnable leaveStores, BooleanSupplier contextIsClosing) {
    this.leaveStores = leaveStores;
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
      leaveStores.run();
    }
  }
}
