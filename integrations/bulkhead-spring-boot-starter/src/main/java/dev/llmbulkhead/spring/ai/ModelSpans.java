package dev.llmbulkhead.spring.ai;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.observation.ChatModelObservationContext;

/**
 * Finds the observation of a model's stream. A model starts that and then makes its request on the
 * same thread, but keeps it only in the Reactor context, which no SDK sees.
 */
public final class ModelSpans implements ObservationHandler<ChatModelObservationContext> {
  /** The context holds the prompt, which a pooled thread must not keep. */
  private record Started(
      WeakReference<ChatModelObservationContext> context, ObservationRegistry registry) {}

  private enum Stopped {
    MARK
  }

  private static final ThreadLocal<Started> LATEST = new ThreadLocal<>();

  private final ObservationRegistry registry;

  private ModelSpans(ObservationRegistry registry) {
    this.registry = registry;
  }

  /** Follows the models that report to {@code registry}. */
  public static void watch(ObservationRegistry registry) {
    registry.observationConfig().observationHandler(new ModelSpans(registry));
  }

  /** Returns, once, the observation that a model has just started on this thread. */
  static @Nullable Observation take() {
    Started started = LATEST.get();
    LATEST.remove();
    ChatModelObservationContext context = started == null ? null : started.context.get();
    if (started == null || context == null || context.containsKey(Stopped.class)) {
      return null;
    }
    // A handler is shown only the context. That holds the span, so a second observation around it
    // serves as a parent just as well, and is never started or stopped.
    return Observation.createNotStarted(
        String.valueOf(context.getName()), () -> context, started.registry);
  }

  @Override
  public boolean supportsContext(Observation.Context context) {
    return context instanceof ChatModelObservationContext;
  }

  @Override
  public void onStart(ChatModelObservationContext context) {
    LATEST.set(new Started(new WeakReference<>(context), registry));
  }

  /** A blocking call makes its observation current, where it is found as any other is. */
  @Override
  public void onScopeOpened(ChatModelObservationContext context) {
    LATEST.remove();
  }

  @Override
  public void onStop(ChatModelObservationContext context) {
    context.put(Stopped.class, Stopped.MARK);
  }
}
