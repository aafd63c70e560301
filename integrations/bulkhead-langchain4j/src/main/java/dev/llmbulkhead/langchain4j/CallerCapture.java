package dev.llmbulkhead.langchain4j;

import dev.langchain4j.spi.CapturedContext;
import dev.langchain4j.spi.ExecutorProvider;
import dev.llmbulkhead.http.Caller;
import java.util.ServiceLoader;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * Adds the caller to the context that an AI service takes along to the threads of its tools, where
 * the next round of a tool loop starts.
 *
 * <p>LangChain4j has one such hook for the whole process. So this wraps whichever provider is in
 * force, and is no service itself, which would compete with a framework's.
 */
record CallerCapture(ExecutorProvider next) implements ExecutorProvider {
  static synchronized void install() {
    ExecutorProvider current = ExecutorProvider.get();
    if (!(current instanceof CallerCapture)) {
      ExecutorProvider.set(new CallerCapture(current != null ? current : fallback()));
    }
  }

  /** Returns what LangChain4j uses when no provider has been set. */
  private static ExecutorProvider fallback() {
    Executor virtualThreads = Executors.newVirtualThreadPerTaskExecutor();
    return ServiceLoader.load(ExecutorProvider.class).findFirst().orElse(() -> virtualThreads);
  }

  @Override
  public Executor executor() {
    return next.executor();
  }

  @Override
  public CapturedContext captureContext() {
    Caller caller = Caller.current();
    CapturedContext others = next.captureContext();
    return task -> others.wrap(() -> caller.run(task));
  }
}
