package dev.llmbulkhead.core.scope;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ForksTest {
  enum Kind {
    SCOPED,
    PLAIN;

    Forks open() {
      return this == SCOPED ? ScopedForks.open() : new PlainForks();
    }
  }

  private final AtomicInteger ended = new AtomicInteger();

  @ParameterizedTest
  @EnumSource
  void joinWaitsForEveryTask(Kind kind) {
    try (Forks forks = kind.open()) {
      for (int i = 0; i < 100; i++) {
        forks.fork(ended::incrementAndGet);
      }
      assertThat(forks.join()).isTrue();
      assertThat(ended).hasValue(100);
    }
  }

  @ParameterizedTest
  @EnumSource
  void closeInterruptsEveryTaskAndWaitsForIt(Kind kind) {
    try (Forks forks = kind.open()) {
      for (int i = 0; i < 100; i++) {
        forks.fork(this::endOnInterrupt);
      }
    }
    assertThat(ended).hasValue(100);
    assertThat(Thread.interrupted()).isFalse();
  }

  @ParameterizedTest
  @EnumSource
  void anInterruptedOwnerKeepsItsFlagAndStillWaitsOnClose(Kind kind) {
    try (Forks forks = kind.open()) {
      forks.fork(this::endOnInterrupt);
      Thread.currentThread().interrupt();
      assertThat(forks.join()).isFalse();
    }
    assertThat(Thread.interrupted()).isTrue();
    assertThat(ended).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void aTaskThatThrowsStopsNoLaterOne(Kind kind) throws Exception {
    var failure = new AssertionError("thrown by a task");
    var reported = new CompletableFuture<Throwable>();
    var failed = new CompletableFuture<Thread>();
    try (Forks forks = kind.open()) {
      forks.fork(
          () -> {
            Thread.currentThread().setUncaughtExceptionHandler((_, e) -> reported.complete(e));
            failed.complete(Thread.currentThread());
            throw failure;
          });
      failed.get().join();
      forks.fork(ended::incrementAndGet);
      assertThat(forks.join()).isTrue();
    }
    assertThat(reported).isCompletedWithValue(failure);
    assertThat(failed.get().isVirtual()).isTrue();
    assertThat(failed.get().getName()).isEqualTo(Forks.THREAD_NAME);
    assertThat(ended).hasValue(1);
  }

  @Test
  void forksOfThisJvmInheritScopedValues() {
    ScopedValue<Integer> value = ScopedValue.newInstance();
    ScopedValue.where(value, 7)
        .run(
            () -> {
              try (Forks forks = Forks.open()) {
                forks.fork(() -> ended.set(value.orElse(0)));
                forks.join();
              }
            });
    assertThat(ended).hasValue(7);
  }

  private void endOnInterrupt() {
    try {
      new CountDownLatch(1).await();
    } catch (InterruptedException _) {
      ended.incrementAndGet();
    }
  }
}
