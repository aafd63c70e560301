package dev.llmbulkhead.limits;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * One place that can serve a bulkhead's calls: a key, a region or a provider. It is an immutable
 * value, and holds no address or credential.
 *
 * {@snippet :
 * Deployment spare =
 *     Deployment.of(Quota.anthropic().inputTokensPerMinute(400_000))
 *         .withModel("claude-sonnet-4-5")
 *         .withTier(1, Duration.ofSeconds(2));
 * }
 *
 * @param quota its rates; with none, they are learned from feedback
 * @param maxConcurrent how many calls may run on it at once
 * @param model the model that it runs, for its price; if empty, the request's
 * @param contextLimit the most tokens of input and requested output in one call
 * @param tier lower tiers are preferred, from 0
 * @param spillAfter how long a call waits for a lower tier before it comes here
 * @param draining whether it takes only the calls that can go nowhere else because of their state
 */
public record Deployment(
    Optional<Quota> quota,
    OptionalInt maxConcurrent,
    Optional<String> model,
    OptionalLong contextLimit,
    int tier,
    Duration spillAfter,
    boolean draining) {

  /** Checks each figure. */
  public Deployment {
    Objects.requireNonNull(quota, "quota");
    Checks.atLeast("a deployment's maxConcurrent", maxConcurrent.orElse(0), 0);
    Checks.notBlank("a deployment's model", model.orElse("unset"));
    Checks.tokens("contextLimit", contextLimit.orElse(0));
    Checks.atLeast("tier", tier, 0);
    Checks.notNegative("spillAfter", spillAfter);
  }

  /** Returns a deployment of the first tier, with no limit but what its replies teach. */
  public static Deployment of() {
    return new Deployment(
        Optional.empty(),
        OptionalInt.empty(),
        Optional.empty(),
        OptionalLong.empty(),
        0,
        Duration.ZERO,
        false);
  }

  /** Returns a deployment of the first tier with this quota. */
  public static Deployment of(Quota quota) {
    return of().withQuota(quota);
  }

  /** Returns a copy with another quota. */
  public Deployment withQuota(Quota quota) {
    return edit(draft -> draft.quota = Optional.of(quota));
  }

  /** Returns a copy that runs at most this many calls at once. 0 pauses it. */
  public Deployment withMaxConcurrent(int calls) {
    return edit(draft -> draft.maxConcurrent = OptionalInt.of(calls));
  }

  /** Returns a copy that runs this model, whichever the request names. */
  public Deployment withModel(String model) {
    return edit(draft -> draft.model = Optional.of(model));
  }

  /**
   * Returns a copy that is passed over by a call whose input and {@code maxTokens} come to more. A
   * call that is too large for all deployments goes to the largest, as its size is only an
   * estimate.
   */
  public Deployment withContextLimit(long tokens) {
    return edit(draft -> draft.contextLimit = OptionalLong.of(tokens));
  }

  /**
   * Returns a copy that takes a call only if no lower tier can start it within {@code spillAfter}.
   * Time that the call spends at its tenant's or class's own limits does not count.
   */
  public Deployment withTier(int tier, Duration spillAfter) {
    return edit(
        draft -> {
          draft.tier = tier;
          draft.spillAfter = spillAfter;
        });
  }

  /** Returns a copy that is being drained, or no longer is. */
  public Deployment withDraining(boolean draining) {
    return edit(draft -> draft.draining = draining);
  }

  private Deployment edit(Consumer<Draft> change) {
    var draft = new Draft();
    change.accept(draft);
    return new Deployment(
        draft.quota,
        draft.maxConcurrent,
        draft.model,
        draft.contextLimit,
        draft.tier,
        draft.spillAfter,
        draft.draining);
  }

  private final class Draft {
    Optional<Quota> quota = quota();
    OptionalInt maxConcurrent = maxConcurrent();
    Optional<String> model = model();
    OptionalLong contextLimit = contextLimit();
    int tier = tier();
    Duration spillAfter = spillAfter();
    boolean draining = draining();
  }
}
