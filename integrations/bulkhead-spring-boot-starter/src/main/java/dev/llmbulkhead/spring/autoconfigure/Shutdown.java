package dev.llmbulkhead.spring.autoconfigure;

import dev.llmbulkhead.LlmBulkhead;
import java.util.Collection;
import java.util.function.BooleanSupplier;
import org.springframework.context.SmartLifecycle;

/**
 * Closes the bulkheads and waits for their calls, while the web server finishes its requests and
 * before Redis is disconnected. Spring bounds the wait, as it does each phase's.
 */
final class Shutdown implements SmartLifecycle {
  /** The phase of Boot's graceful shutdown, whose constant only web applications have. */
  private static final int PHASE = DEFAULT_PHASE - 1024;

  private final Collection<LlmBulkhead> bulkheads;
  private final BooleanSupplier contextIsClosing;
  private volatile boolean running = true;

  Shutdown(Collection<LlmBulkhead> bulkheads, BooleanSupplier contextIsClosing) {
    this.bulkheads = bulkheads;
    this.contextIsClosing = contextIsClosing;
  }

  @Override
  public int getPhase() {
    return PHASE;
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  @Override
  public void start() {}

  /** Closing is final, so a context that is only stopped or paused keeps its bulkheads open. */
  @Override
  public void stop() {
    if (contextIsClosing.getAsBoolean()) {
      running = false;
      bulkheads.forEach(LlmBulkhead::close);
    }
  }

  @Override
  public void stop(Runnable stopped) {
    stop();
    if (running) {
      stopped.run();
    } else {
      Thread.ofVirtual().name("llm-bulkhead-drain").start(() -> drain(stopped));
    }
  }

  private void drain(Runnable drained) {
    try {
      for (LlmBulkhead bulkhead : bulkheads) {
        bulkhead.drain();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      drained.run();
    }
  }
}
