package dev.llmbulkhead.core.shared;

import dev.llmbulkhead.core.engine.Controls;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A gate for each deployment, so that the store need know nothing of them: to it, each is a
 * bulkhead with slots and a quota. Their limits follow those of the bulkhead, which travel by its
 * own gate.
 */
final class DeploymentGates {
  private static final int UNLIMITED = 1_000_000;

  private final SharedLimits store;
  private final String name;
  private final Controls controls;
  private final Map<String, Gate> gates = new ConcurrentHashMap<>();

  /** Opening and proposing block, and only one thread at a time may do either. */
  private final ReentrantLock following = new ReentrantLock();

  private final Map<String, Limits> offered = new HashMap<>();

  private volatile boolean closed;

  DeploymentGates(SharedLimits store, String name, Controls controls) {
    this.store = store;
    this.name = name;
    this.controls = controls;
  }

  /** Returns a deployment's gate, or null if it is not open. */
  @Nullable Gate of(String deployment) {
    return gates.get(deployment);
  }

  void close() {
    closed = true;
    List.copyOf(gates.keySet()).forEach(this::close);
  }

  private void close(String deployment) {
    Gate gate = gates.remove(deployment);
    if (gate != null) {
      gate.close();
    }
  }

  /** Opens, changes and closes gates to match the bulkhead's limits. It blocks. */
  void follow() {
    following.lock();
    try {
      if (closed) {
        return;
      }
      Limits limits = controls.limits();
      limits
          .deployments()
          .forEach(
              (deployment, settings) -> follow(deployment, limitsOf(settings), limits.revision()));
      for (String gone : List.copyOf(gates.keySet())) {
        if (!limits.deployments().containsKey(gone)) {
          offered.remove(gone);
          close(gone);
        }
      }
      if (closed) {
        close();
      }
    } finally {
      following.unlock();
    }
  }

  private static Limits limitsOf(Deployment settings) {
    return Limits.of(settings.maxConcurrent().orElse(UNLIMITED))
        .withQuota(settings.quota().orElse(Quota.settled()));
  }

  private void follow(String deployment, Limits wanted, long revision) {
    if (wanted.equals(offered.put(deployment, wanted))) {
      return;
    }
    SharedTerms terms = Terms.of(wanted.withRevision(revision));
    Gate gate = gates.get(deployment);
    if (gate == null) {
      gate = store.open(name + "/" + deployment, terms, new Relay(controls, deployment));
      gates.put(deployment, gate);
    }
    try {
      // A redeploy moves each gate's revision on by itself, so this one may be past the bulkhead's.
      Limits stored = gate.propose(terms).toCompletableFuture().join();
      if (!stored.withRevision(0).equals(wanted)) {
        gate.propose(Terms.of(wanted.withRevision(stored.revision() + 1)))
            .toCompletableFuture()
            .join();
      }
    } catch (CompletionException unreachable) {
      gate.proposeLater(terms);
    }
  }

  private record Relay(Controls controls, String deployment) implements Gate.Listener {
    @Override
    public SharedTerms termsOf(Limits limits) {
      return Terms.of(limits);
    }

    @Override
    public void paused(String upstream, Duration left) {
      controls.relayPause(deployment, upstream, left);
    }

    // No call waits at this gate, and the rest also comes by the bulkhead's own.

    @Override
    public void mayRetry() {}

    @Override
    public void limitsChanged(Limits limits) {}

    @Override
    public void quotaReset() {}

    @Override
    public void stateChanged(SharedState previous, SharedState current) {}
  }
}
