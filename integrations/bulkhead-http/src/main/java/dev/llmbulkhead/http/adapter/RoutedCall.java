package dev.llmbulkhead.http.adapter;

import static java.lang.System.Logger.Level.WARNING;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One call of a framework's model that stands in front of several, each with an adapted client.
 *
 * <p>The call is admitted once, and then made with the model of its deployment. That model's
 * adapter judges failures and fails over, and says when it is another model's turn. Use {@link
 * #run} or {@link #runAsync}; the other methods are their steps, for a reactive stream.
 *
 * @param <M> the framework's type of model
 */
public final class RoutedCall<M> implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger(RoutedCall.class.getName());
  private static final AtomicBoolean WARNED = new AtomicBoolean();

  private record Chosen<M>(M model, Turn turn) {}

  private final HttpBulkhead settings;
  private final LlmBulkhead bulkhead;
  private final Map<String, M> models;
  private final LlmRequest request;
  private final Caller caller;
  private final CallOptions options;
  private final Turn.Shared shared;
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private volatile @Nullable Chosen<M> chosen;

  /**
   * Prepares a call, which holds nothing yet.
   *
   * @param settings give the options that the call starts from
   * @param models by deployment; there must be one at least, and other deployments are not used
   */
  public RoutedCall(
      HttpBulkhead settings,
      LlmBulkhead bulkhead,
      Map<String, ? extends M> models,
      LlmRequest request,
      Caller caller) {
    this.settings = settings;
    this.bulkhead = bulkhead;
    this.models = new LinkedHashMap<>(models);
    this.request = request;
    this.caller = caller;
    CallOptions given = caller.options(bulkhead, settings.defaults());
    Set<String> usable =
        this.models.keySet().stream()
            .filter(name -> given.deployments().map(only -> only.contains(name)).orElse(true))
            .collect(Collectors.toSet());
    this.options = given.withDeployments(usable);
    this.shared =
        new Turn.Shared(
            bulkhead,
            settings.defaults(),
            caller.context().workingFor(bulkhead),
            usable,
            ConcurrentHashMap.newKeySet());
  }

  /**
   * Waits for admission, and returns what the model that serves the call gives.
   *
   * @throws dev.llmbulkhead.BulkheadRejectedException if the call is refused
   */
  public <T> T run(Function<M, T> use) {
    try (this) {
      if (caller.handle().isPresent()) {
        await(admit());
      } else {
        begin(caller.<Admission, RuntimeException>call(() -> bulkhead.acquire(request, options)));
      }
      while (true) {
        try {
          T result = withModel(use);
          succeeded();
          return result;
        } catch (RuntimeException e) {
          if (!moveOn()) {
            throw e;
          }
        }
      }
    }
  }

  private static void await(CompletableFuture<?> admitted) {
    try {
      admitted.get();
    } catch (ExecutionException e) {
      throw Futures.<RuntimeException>rethrow(Objects.requireNonNullElse(e.getCause(), e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("The wait for admission was interrupted");
    }
  }

  /** Does the same without blocking. Giving the future up cancels the wait, or the model's. */
  public <T> CompletableFuture<T> runAsync(Function<M, CompletableFuture<T>> use) {
    var result = new CompletableFuture<T>();
    var unused =
        admit()
            .thenCompose(admitted -> attempt(use))
            .whenComplete(
                (value, failure) -> {
                  if (failure == null) {
                    succeeded();
                    result.complete(value);
                  } else {
                    close();
                    result.completeExceptionally(Futures.unwrap(failure));
                  }
                });
    return ReplyFuture.following(result, caller, this::close);
  }

  private <T> CompletableFuture<T> attempt(Function<M, CompletableFuture<T>> use) {
    CompletableFuture<T> running = withModel(use);
    var unused = closed.thenRun(() -> running.cancel(true));
    return running.exceptionallyCompose(
        failure -> moveOn() ? attempt(use) : CompletableFuture.failedFuture(failure));
  }

  /** Asks for admission. After a wait, the future completes on a thread that may block. */
  public CompletableFuture<Boolean> admit() {
    CallOptions bounded = Plan.waitingAtMost(settings.longestWait(), bulkhead, options);
    CompletableFuture<Admission> admission;
    try {
      admission =
          caller.<CompletableFuture<Admission>, RuntimeException>call(
              () -> bulkhead.acquireAsync(request, bounded));
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
    Runnable withdraw = () -> admission.cancel(false);
    Registration listening = caller.handle().map(it -> it.onClose(withdraw)).orElse(() -> {});
    var unused = closed.thenRun(withdraw);
    return admission
        .whenComplete((answer, failure) -> listening.close())
        .thenApplyAsync(
            this::begin, admission.isDone() ? Runnable::run : Thread::startVirtualThread);
  }

  /** A call that bypasses its bulkhead may have no deployment, and then any model will do. */
  private boolean begin(Admission admission) {
    Permit permit = admission.orElseThrow();
    M model =
        models.getOrDefault(permit.deployment().orElse(""), models.values().iterator().next());
    Set<String> own =
        shared.deployments().stream()
            .filter(name -> model.equals(models.get(name)))
            .collect(Collectors.toSet());
    var turn = new Turn(shared, own, permit);
    chosen = new Chosen<>(model, turn);
    if (closed.isDone()) {
      turn.close();
      throw new CancellationException("The call was cancelled");
    }
    return true;
  }

  /** Applies {@code use} to the model whose turn it is, as a caller that its adapter knows. */
  public <T> T withModel(Function<M, T> use) {
    return marked(caller).<T, RuntimeException>call(() -> use.apply(chosen().model));
  }

  /** Returns {@code other} as the adapter must see it, where callers travel by another way. */
  public Caller marked(Caller other) {
    return Caller.of(other.context().withAttachment(chosen().turn));
  }

  /** Ends the turn of a model that has failed, and says whether another's has begun. */
  public boolean moveOn() {
    Turn ended = chosen().turn;
    Permit next = ended.takeNext();
    ended.close();
    return next != null && begin(next);
  }

  /** Ends a call that a model has answered. */
  public void succeeded() {
    Permit unseen = chosen().turn.takePermit();
    if (unseen != null) {
      // With no report, it is charged what it reserved.
      unseen.close();
      if (!WARNED.getAndSet(true)) {
        LOG.log(
            WARNING,
            "The model of the deployment \"{0}\" has no adapted client, so its usage is unknown"
                + " and its calls cannot move to another",
            unseen.deployment().orElse(""));
      }
    }
    close();
  }

  /** Withdraws a call that waits, and gives back what no request has taken. */
  @Override
  public void close() {
    closed.complete(true);
    Chosen<M> last = chosen;
    if (last != null) {
      last.turn.close();
    }
  }

  private Chosen<M> chosen() {
    return Objects.requireNonNull(chosen, "The call has not been admitted");
  }
}
