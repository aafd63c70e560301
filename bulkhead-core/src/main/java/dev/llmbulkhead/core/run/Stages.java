package dev.llmbulkhead.core.run;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Dependent stages that are still of the type that a callback declared. */
public final class Stages {
  private Stages() {}

  /**
   * Returns whether a plain {@link CompletableFuture} can stand in for {@code stage}, because no
   * caller can have declared a narrower type for it.
   */
  public static boolean isPlain(CompletionStage<?> stage) {
    Class<?> type = stage.getClass();
    // The JDK's own subclasses, such as HttpClient's futures, are all hidden.
    boolean hidden =
        type.isAnonymousClass()
            || type.getName().startsWith("java.")
            || type.getName().startsWith("jdk.");
    return type == CompletableFuture.class
        || type == AwaitedAdmission.Future.class
        || (hidden && type.getSuperclass() == CompletableFuture.class);
  }

  /**
   * Runs {@code onCompletion} when {@code stage} completes, and returns a stage that completes
   * after that. A type that cannot make dependents of its own kind is returned itself.
   */
  static CompletionStage<?> after(
      CompletionStage<?> stage, BiConsumer<@Nullable Object, @Nullable Throwable> onCompletion) {
    // The caller gets a second dependent, because cancelling the first would skip its action.
    CompletionStage<?> dependent = stage.whenComplete(onCompletion).thenApply(value -> value);
    return stage.getClass().isInstance(dependent) || isPlain(stage) ? dependent : stage;
  }

  /** Completes {@code future} as another stage has completed. */
  @SuppressWarnings("NullAway") // The value is null only where T allows that.
  public static <T extends @Nullable Object> void complete(
      CompletableFuture<T> future, @Nullable T value, @Nullable Throwable failure) {
    if (failure == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(failure);
    }
  }
}
