package dev.llmbulkhead.jdbc;

import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.llmbulkhead.usage.Account;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the views and the database in step.
 *
 * <p>One lock covers the views, the backlog and the waiters, and is never held over I/O. While
 * there is a backlog, one worker sends a batch at a time and adopts what it reads back. It leaves
 * the SQL to a second thread, so that it can declare an outage while that one hangs. An outage
 * lasts until a batch gets through, and nobody waits during it.
 */
final class WriteBehind {
  static final System.Logger LOG = System.getLogger(JdbcUsageStore.class.getName());

  private static final long LONGEST_RETRY_GAP = SECONDS.toNanos(1);

  /** A try that hangs so long is left behind. If it wakes, its batch's number stops it. */
  private static final long ABANDON_AFTER = SECONDS.toNanos(30);

  /** How current the views must be for a step. */
  enum Need {
    /** Fresh, or in an outage within the grace. */
    RECENT,
    /** Written and read after the step was asked for. In an outage it fails at once. */
    CURRENT,
    /** The same, but it is worth one more try in an outage, and when the store is closed. */
    LAST_CHANCE
  }

  private record Waiter<T>(
      Set<Account> accounts, Need need, long since, Supplier<T> step, CompletableFuture<T> result) {
    /** Runs the step under the lock, and returns the telling of it, which runs others' code. */
    Runnable run() {
      try {
        T value = step.get();
        return () -> result.complete(value);
      } catch (RuntimeException e) {
        return fail(e);
      }
    }

    Runnable fail(Throwable failure) {
      return () -> result.completeExceptionally(failure);
    }
  }

  /** Use these two only in a step. */
  final Views views = new Views();

  final Backlog backlog;

  /** Not virtual threads, which a driver may pin. They end soon after their work. */
  final ExecutorService threads =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          1,
          SECONDS,
          new SynchronousQueue<>(),
          Thread.ofPlatform()
              .name("llm-bulkhead-jdbc")
              .daemon()
              .inheritInheritableThreadLocals(false)
              .factory());

  /** The time of day, by the bulkhead that called last. */
  volatile long now;

  private final Database database;
  private final Settings settings;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition awaited = lock.newCondition();
  private final List<Waiter<?>> waiters = new ArrayList<>();
  private @Nullable Throwable outage;
  private boolean working;

  WriteBehind(Database database, Settings settings) {
    this.database = database;
    this.settings = settings;
    backlog = new Backlog(settings.writeInterval(), views::heldHere);
  }

  /** Runs a step under the lock, and sees to the work that it leaves in the backlog. */
  <T> T locked(Supplier<T> step) {
    lock.lock();
    try {
      T result = step.get();
      if (!working && !backlog.isEmpty()) {
        threads.execute(this::work);
        working = true;
      }
      return result;
    } finally {
      lock.unlock();
    }
  }

  /** Runs a step under the lock once the accounts' views are as current as it needs. */
  <T> CompletableFuture<T> when(Set<Account> accounts, Need need, Supplier<T> step) {
    return locked(
        () -> {
          if (isRefusing(need)) {
            return CompletableFuture.<T>failedFuture(refusal());
          }
          long age = outage == null ? settings.freshNanos() : settings.usableNanos();
          long since = System.nanoTime() + (need == Need.RECENT ? -age : 1);
          if (wereReadSince(accounts, since)) {
            return CompletableFuture.completedFuture(step.get());
          }
          if (outage != null && need == Need.RECENT) {
            return CompletableFuture.<T>failedFuture(refusal());
          }
          var waiter =
              new Waiter<>(new HashSet<>(accounts), need, since, step, new CompletableFuture<T>());
          waiters.add(waiter);
          await(waiter);
          awaited.signal();
          return waiter.result;
        });
  }

  /** Makes a change, unless it is known that it cannot be written, and waits until it is. */
  CompletableFuture<Void> writeThrough(Account account, Consumer<Changes> change) {
    return locked(
        () -> {
          if (!isRefusing(Need.CURRENT)) {
            change.accept(backlog.use(account));
          }
          return when(Set.of(account), Need.CURRENT, () -> account).thenAccept(written -> {});
        });
  }

  /** Completes when all that has happened so far is written. */
  CompletableFuture<?> flush(Need need) {
    return locked(() -> when(backlog.unwritten(), need, () -> true));
  }

  CompletableFuture<?> close() {
    return locked(
        () -> {
          backlog.close();
          awaited.signal();
          return flush(Need.LAST_CHANCE);
        });
  }

  private boolean isRefusing(Need need) {
    return need != Need.LAST_CHANCE
        && (backlog.isClosed() || (outage != null && need == Need.CURRENT));
  }

  private IllegalStateException refusal() {
    return new IllegalStateException(
        backlog.isClosed() ? "The usage store is closed" : "The usage store's database is lost",
        outage);
  }

  private boolean wereReadSince(Set<Account> accounts, long since) {
    return accounts.stream().allMatch(account -> views.wasReadSince(account, since));
  }

  private void await(Waiter<?> waiter) {
    waiter.accounts.stream()
        .filter(account -> !views.wasReadSince(account, waiter.since))
        .forEach(backlog::await);
  }

  /** Drops the views that no call could use any more, and returns how many are left. */
  int dropOldViews() {
    // A waiter's views may be older than that, if the database is slow.
    return locked(
        () -> {
          long oldest = System.nanoTime() - settings.usableNanos();
          for (Waiter<?> waiter : waiters) {
            oldest = waiter.since - oldest < 0 ? waiter.since : oldest;
          }
          views.dropBefore(oldest);
          return views.size();
        });
  }

  private void work() {
    try {
      boolean failed = false;
      for (Batch batch = nextBatch(false); batch != null; batch = nextBatch(failed)) {
        failed = !send(batch);
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      // The backlog is whole, and the next call starts another worker.
      lose(e);
      lock.lock();
      try {
        working = false;
      } finally {
        lock.unlock();
      }
    }
  }

  /** Waits until a batch is due. Returns null if there is none, which ends the worker. */
  private @Nullable Batch nextBatch(boolean afterFailure) throws InterruptedException {
    lock.lock();
    try {
      long gap = Math.min(settings.writeInterval().toNanos(), LONGEST_RETRY_GAP);
      while (afterFailure && !backlog.isClosed() && gap > 0) {
        gap = awaited.awaitNanos(gap);
      }
      while (!backlog.isEmpty() && backlog.nanosUntilDue() > 0) {
        // What is used meanwhile is due within an interval, and wakes nobody.
        long unused =
            awaited.awaitNanos(
                Math.min(backlog.nanosUntilDue(), settings.writeInterval().toNanos()));
      }
      working = !backlog.isEmpty() && !(backlog.isClosed() && afterFailure && waiters.isEmpty());
      return working ? backlog.next() : null;
    } finally {
      lock.unlock();
    }
  }

  private boolean send(Batch batch) throws InterruptedException {
    Future<Batch.Reply> reply = threads.submit(() -> database.exchange(batch, now));
    long sentAt = System.nanoTime();
    do {
      try {
        adopt(batch, reply.get(settings.timeout().toNanos(), NANOSECONDS));
        return true;
      } catch (TimeoutException late) {
        lose(new TimeoutException("The database has not answered in " + settings.timeout()));
      } catch (ExecutionException e) {
        lose(Objects.requireNonNullElse(e.getCause(), e));
        return false;
      }
    } while (System.nanoTime() - sentAt < ABANDON_AFTER);
    reply.cancel(true);
    return false;
  }

  private void adopt(Batch batch, Batch.Reply reply) {
    var tellings = new ArrayList<Runnable>();
    boolean wasLost =
        locked(
            () -> {
              reply
                  .sheets()
                  .forEach(
                      (account, sheet) -> {
                        backlog.applyUnwritten(account, sheet);
                        views.adopt(account, sheet, batch.takenAt());
                      });
              backlog.committed(batch, reply);
              // Those that were awaited during this batch may have been in it.
              backlog.awaitNothing();
              boolean lost = outage != null;
              outage = null;
              // A step may add a waiter.
              List<Waiter<?>> served = new ArrayList<>();
              waiters.removeIf(waiter -> isServed(waiter) && served.add(waiter));
              served.forEach(waiter -> tellings.add(waiter.run()));
              waiters.forEach(this::await);
              return lost;
            });
    tell(tellings);
    if (wasLost) {
      LOG.log(INFO, "The usage store's database is back");
    }
    dropOldViews();
    if (locked(views::takeSweep)) {
      views.memory.forget(0);
    }
  }

  /** Only a decision needs its views at once. A flush may have more accounts than are kept. */
  private boolean isServed(Waiter<?> waiter) {
    if (waiter.need == Need.RECENT) {
      return wereReadSince(waiter.accounts, waiter.since);
    }
    waiter.accounts.removeIf(account -> views.wasReadSince(account, waiter.since));
    return waiter.accounts.isEmpty();
  }

  private void lose(Throwable cause) {
    var tellings = new ArrayList<Runnable>();
    boolean isNews =
        locked(
            () -> {
              boolean wasWell = outage == null;
              outage = cause;
              long usableSince = System.nanoTime() - settings.usableNanos();
              for (Waiter<?> waiter : waiters) {
                boolean usable =
                    waiter.need == Need.RECENT && wereReadSince(waiter.accounts, usableSince);
                tellings.add(usable ? waiter.run() : waiter.fail(refusal()));
              }
              waiters.clear();
              backlog.awaitNothing();
              return wasWell;
            });
    tell(tellings);
    if (isNews) {
      LOG.log(
          WARNING,
          "The usage store's database is lost. Calls are refused, but for accounts that were read"
              + " in the last "
              + Duration.ofNanos(settings.usableNanos()),
          cause);
    }
  }

  /** Not on the worker: what depends on a stage may block, even on this store. */
  private static void tell(List<Runnable> tellings) {
    tellings.forEach(Thread::startVirtualThread);
  }
}
