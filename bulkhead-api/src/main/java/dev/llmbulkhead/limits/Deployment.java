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
 * <p>A bulkhead has up to 256 deployments. A nested call does not wait for a deployment's slot.
 * With shared limits, all replicas share each deployment's slots, quota and pauses. Each opens two
 * more connections for it. Health, caches and state are known to each replica for itself.
 *
 * <h2>Where a call goes</h2>
 *
 * <ol>
 *   <li>{@code CallOptions.withDeployments} and {@code withoutDeployment} narrow the choice. If
 *       nothing is left, the call is refused with {@code NO_DEPLOYMENT}.
 *   <li><b>State.</b> A call that names state on a server, such as a {@code previous_response_id},
 *       a file or encrypted reasoning, goes only to the deployment that made it or last served it.
 *       Digests of the latest 250,000 ids are kept. An unknown id goes to the first deployment that
 *       is allowed, in the order of their adding.
 *   <li><b>Tiers.</b> A higher tier is used once the lower ones have not started the call within
 *       its {@code spillAfter}, and at once if they cannot or the call cannot wait. Time at a
 *       tenant's or class's own limit does not count.
 *   <li><b>Caches.</b> Among those with room, it prefers one that has seen at least 1,024 more
 *       tokens of the prompt's beginning in the last five minutes. It waits for that one only as
 *       long as the cache saves, or in a backlog for up to half its wait so far, while the others
 *       are busy enough to waste no quota.
 *   <li><b>Load.</b> Otherwise it takes the one that has used the least of its tightest limit.
 * </ol>
 *
 * <p>A call that is held at its deployments holds up only those with the same choice. Room is kept
 * for it, so that calls with more choice cannot starve it. A refusal for lack of room has the
 * constraint {@code DEPLOYMENT}.
 *
 * <h2>Health</h2>
 *
 * <p>A deployment is taken out when calls that were sent one after the other have all failed:
 * three, or more where failures are usual. Failures are {@code Feedback.down()}, an overload, a
 * spent account or day, and a callback's failure to connect. A 429 holds it back by the rules of
 * feedback.
 *
 * <p>While it is out it gets one real call as a probe, after half a second and then every 5 s, or
 * every 10 s while it fails quickly and another has room. It is back when a probe succeeds, or has
 * run well past the time in which the failures came. One with unusually many unanswered calls is
 * avoided even before its first timeout. If all are out, calls wait for a probe. Those that cannot
 * wait are still sent, until the failures have lasted 10 s.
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
