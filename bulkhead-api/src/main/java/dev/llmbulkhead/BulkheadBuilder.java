package dev.llmbulkhead;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.WaitTracer;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Configures a bulkhead; get one from {@link LlmBulkhead#builder}. Settings may come in any order.
 * An invalid one throws {@link IllegalArgumentException}, from {@link #build} at the latest, naming
 * the setting, the value and the rule.
 */
public final class BulkheadBuilder {
  private final String model;
  private final int maxConcurrent;
  private final Map<String, ClassLimits> classes = new LinkedHashMap<>();
  private final Map<String, Deployment> deployments = new LinkedHashMap<>();
  private @Nullable String name;
  private Profile profile = Profile.INTERACTIVE;
  private OptionalInt maxQueue = OptionalInt.empty();
  private @Nullable Duration queueTimeout;
  private boolean fair;
  private boolean requiresTenant;
  private boolean adaptsConcurrency;
  private OptionalLong tokenBudget = OptionalLong.empty();
  private long highPriorityReserve;
  private @Nullable Quota quota;
  private @Nullable TokenEstimator estimator;
  private long outputCap = 2_048;
  private @Nullable String defaultClass;
  private Mode mode = Mode.ENFORCE;
  private @Nullable Deduplication deduplication;
  private long initialRevision;
  private @Nullable SharedLimits sharedLimits;
  private Allowances allowances = Allowances.none();
  private @Nullable UsageStore usageStore;
  private @Nullable String usageName;
  private @Nullable Prices prices;
  private @Nullable WaitTracer tracer;
  private @Nullable TimeSource timeSource;

  BulkheadBuilder(String model, int maxConcurrent) {
    this.model = Objects.requireNonNull(model, "model");
    this.maxConcurrent = maxConcurrent;
  }

  /** Names the bulkhead in messages and metrics. The default is the model. */
  public BulkheadBuilder name(String name) {
    this.name = Objects.requireNonNull(name, "name");
    return this;
  }

  /** Sets the queue size and timeout that apply where no explicit setting does. */
  public BulkheadBuilder profile(Profile profile) {
    this.profile = Objects.requireNonNull(profile, "profile");
    return this;
  }

  /**
   * Lets this many calls wait for a slot, first in, first out. Tokens, classes and quotas still
   * refuse at once; see {@link #fairQueue} to wait for those too. The default is 0.
   *
   * <p>A newcomer never takes a slot ahead of a waiter. When a slot comes free, the first waiter is
   * checked against the other limits, and is granted everything or refused. A wait ends with {@code
   * TIMEOUT}, {@code ABORTED} or {@code SHUTDOWN}. If a grant races with one of those, exactly one
   * wins and no capacity is lost.
   */
  public BulkheadBuilder maxQueue(int calls) {
    this.maxQueue = OptionalInt.of(calls);
    return this;
  }

  /**
   * Lets up to {@code maxQueue} calls wait for whichever limit holds them. Capacity is then shared
   * by tokens: between classes by weight, and equally between the tenants of a class.
   *
   * <h4>Who goes next</h4>
   *
   * <p>A flow is the calls of one tenant at one priority in one class. Calls with no tenant are one
   * tenant.
   *
   * <ol>
   *   <li>The class that has been served the fewest tokens for its weight.
   *   <li>Within it, high priority before normal. Steady high-priority traffic can therefore hold
   *       up the normal calls of its own class.
   *   <li>Among those flows, the one that has been served the fewest tokens.
   *   <li>Within the flow, first in, first out.
   * </ol>
   *
   * <p>A running call counts at its reservation, and at its real usage once that is complete. A
   * flow or class that starts to wait is first caught up with those who were served meanwhile, so
   * idle time earns no credit; nor does time at its own ceiling or cap. A tenant that is ahead
   * keeps its lead while others wait, so one large call at a time does not go first each time.
   * Otherwise a tenant with nothing waiting or running is forgotten, and costs no memory.
   *
   * <h4>What is promised</h4>
   *
   * <p>Let U be the most tokens that running calls reserve at once: the budget, if there is one.
   *
   * <p><b>Fair shares.</b> Over any interval in which two flows of one class and priority both
   * wait, the tokens used by their ended calls differ by at most 4U, however long the interval is.
   * For two classes, the tokens divided by the weight differ by at most 4U divided by the smaller
   * weight. This holds while calls stay within their reservations, and neither side is held by its
   * own ceiling or cap or by its upstream, or passes others on a floor or the reserve. An overrun
   * adds its size to the bound, and is paid back from later turns.
   *
   * <p><b>No starvation.</b> The call whose turn it is holds up the others until it fits, so small
   * calls cannot keep a large one out.
   *
   * <p><b>No idling without cause.</b> Apart from that, nobody who fits waits:
   *
   * <ul>
   *   <li>A call held by its own class's ceiling holds up no other class, and one held by its
   *       tenant's cap holds up no other tenant.
   *   <li>A call held by its upstream holds up only that upstream's calls, which still share it
   *       fairly.
   *   <li>A nested call passes one that waits for its caller's capacity.
   *   <li>A call that fits its class's token floor passes borrowers. The exception is a call of its
   *       own class that is too large to run without that floor.
   *   <li>A call with a slot in its class's floor, or a high-priority call while there is a
   *       reserve, passes another class's call as long as that one would still fit beside it.
   *   <li>No floor protects quota, so a call that passes must leave enough of it for the one whose
   *       turn it is.
   *   <li>When a call leaves the queue, or a report frees tokens, those who now fit start at once.
   * </ul>
   *
   * <p>The order follows the Virtual Token Counter (Sheng et al., "Fairness in Serving Large
   * Language Models", 2024), and the write-once verdict follows Kubernetes' API Priority and
   * Fairness.
   *
   * <h4>When it refuses</h4>
   *
   * <table>
   * <caption>Refusals under a fair queue</caption>
   * <tr><th>Case <th>Outcome
   * <tr><td>The call could not fit even an idle bulkhead <td>Refused at once with
   *     {@code neverFits()}, also if a limit change makes that so while it waits.
   * <tr><td>A limit is 0 <td>The call waits, as do newcomers: 0 is a pause. Use {@code close} or
   *     a timeout to turn callers away.
   * <tr><td>The queue is full <td>The class furthest over its weighted share of the queue gives
   *     way, with the newest call of its longest flow. That call gets {@code QUEUE_LIMIT}; it
   *     may be the newcomer. A held upstream's backlog gives way first, if it is the longest.
   * <tr><td>The quota, or a wait that the provider stated, is sure to outlast the timeout
   *     <td>{@code RATE_LIMIT} at once.
   * <tr><td>A nested call could never start <td>Refused at once, with the constraint
   *     {@code NESTING}.
   * <tr><td>The timeout passes <td>{@code TIMEOUT}. A call that only a guess holds is sent
   *     instead.
   * </table>
   */
  public BulkheadBuilder fairQueue(int maxQueue) {
    this.fair = true;
    return maxQueue(maxQueue);
  }

  /**
   * Bounds a wait in the queue, never the call itself. The default is no bound. It makes no queue:
   * that takes {@link #maxQueue}, {@link #fairQueue} or a {@link #profile}.
   *
   * <p>At zero, a call that would wait gets {@link RejectReason#TIMEOUT}. Any duration works,
   * however large.
   */
  public BulkheadBuilder queueTimeout(Duration timeout) {
    this.queueTimeout = Objects.requireNonNull(timeout, "queueTimeout");
    return this;
  }

  /**
   * Limits the tokens that running calls hold at once. This is not a spend cap or a rate; see
   * {@link #spend} and {@link #quota} for those.
   *
   * <p>A call holds its reservation from admission to release: estimated input, plus {@code
   * maxTokens} or the {@code outputCap} for each choice. A budget of 0 refuses every call that
   * reserves any tokens.
   */
  public BulkheadBuilder tokenBudget(long tokens) {
    this.tokenBudget = OptionalLong.of(tokens);
    return this;
  }

  /**
   * Keeps this part of the budget for {@linkplain Priority#HIGH high-priority} calls.
   *
   * <p>Calls of normal priority share the budget less the reserve. When built, the reserve is at
   * most the budget; a later revision may leave it larger.
   */
  public BulkheadBuilder highPriorityReserve(long tokens) {
    this.highPriorityReserve = tokens;
    return this;
  }

  /** Keeps calls inside the provider's rates, such as requests and tokens per minute. */
  public BulkheadBuilder quota(Quota quota) {
    this.quota = Objects.requireNonNull(quota, "quota");
    return this;
  }

  /**
   * Adds a deployment, or replaces it. Each call then goes to one that has room when its turn
   * comes; see {@link CallInfo#deployment}. Any queue is then a {@linkplain #fairQueue fair} one,
   * and the bulkhead has no {@link #quota} of its own.
   */
  public BulkheadBuilder deployment(String name, Deployment deployment) {
    deployments.put(
        Objects.requireNonNull(name, "name"), Objects.requireNonNull(deployment, "deployment"));
    return this;
  }

  /**
   * Limits each tenant's requests and tokens over rolling periods, where its class sets no quota
   * for tenants. A period of more than an hour needs a {@link #usageStore}.
   *
   * @param quota made with {@link Quota#settled()}
   */
  public BulkheadBuilder tenantQuota(Quota quota) {
    return allowances(allowances.withTenantQuota(quota));
  }

  /** Gives one tenant a quota in place of its class's or the default. */
  public BulkheadBuilder tenantQuota(String tenant, Quota quota) {
    return allowances(allowances.withTenantQuota(tenant, quota));
  }

  /**
   * Limits each tenant's money, where its class sets no spend limit for tenants. A tenant's money
   * is counted across all bulkheads that have the same {@link #usageStore}.
   */
  public BulkheadBuilder tenantSpend(SpendLimit... limits) {
    return allowances(allowances.withTenantSpend(limits));
  }

  /** Gives one tenant spend limits in place of its class's or the default. */
  public BulkheadBuilder tenantSpend(String tenant, SpendLimit... limits) {
    return allowances(allowances.withTenantSpend(tenant, limits));
  }

  /** Limits the money of all calls together, of all bulkheads with this {@link #usageName}. */
  public BulkheadBuilder spend(SpendLimit... limits) {
    return allowances(allowances.withSpend(limits));
  }

  /** Sets all limits on use over time at once, in place of any that were set before. */
  public BulkheadBuilder allowances(Allowances allowances) {
    this.allowances = Objects.requireNonNull(allowances, "allowances");
    return this;
  }

  /**
   * Sets where use is counted. Without one it is counted in this bulkhead alone, and no cycle may
   * be longer than an hour.
   */
  public BulkheadBuilder usageStore(UsageStore store) {
    this.usageStore = Objects.requireNonNull(store, "usageStore");
    return this;
  }

  /**
   * Sets the name under which the store counts requests, tokens and the bulkhead's own spend.
   * Bulkheads with one name draw on the same counts. The default is the bulkhead's name.
   */
  public BulkheadBuilder usageName(String name) {
    this.usageName = Objects.requireNonNull(name, "usageName");
    return this;
  }

  /**
   * Sets what models cost. The default is {@link Prices#builtIn()}. Under a spend limit, a call to
   * a model with no price is refused with {@link RejectReason#NO_PRICE}.
   */
  public BulkheadBuilder prices(Prices prices) {
    this.prices = Objects.requireNonNull(prices, "prices");
    return this;
  }

  /** Sets how input is estimated. The default is {@link TokenEstimator#modelAware()}. */
  public BulkheadBuilder estimator(TokenEstimator estimator) {
    this.estimator = Objects.requireNonNull(estimator, "estimator");
    return this;
  }

  /** Sets the output reserved for a request that has no maxTokens. The default is 2,048. */
  public BulkheadBuilder outputCap(long tokens) {
    this.outputCap = tokens;
    return this;
  }

  /**
   * Adds an admission class, or replaces its limits. The set of names is fixed once built. The
   * first class added is the default, unless {@link #defaultClass} names another.
   */
  public BulkheadBuilder admissionClass(String name, ClassLimits limits) {
    classes.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(limits, "limits"));
    return this;
  }

  /** Sets the class of calls that name none. */
  public BulkheadBuilder defaultClass(String name) {
    this.defaultClass = Objects.requireNonNull(name, "defaultClass");
    return this;
  }

  /**
   * Refuses a call that has no tenant, in its options or its {@link CallerContext}, with {@link
   * RejectReason#NO_TENANT}. A caller that is lost between threads then shows at once.
   */
  public BulkheadBuilder requireTenant() {
    this.requiresTenant = true;
    return this;
  }

  /**
   * Makes {@code maxConcurrent} a ceiling, under which each upstream or deployment finds the number
   * of calls at which its server is full and the server's own queue is short. This is for servers
   * that queue and never refuse, such as vLLM and llama.cpp. It goes by the time to each call's
   * first {@linkplain Call#reportUsage reported output}, or else to its end, less what the call's
   * own tokens explain. A queue is then always {@linkplain #fairQueue fair}.
   *
   * <p>Calls are refused for that limit only after their delay has been seen to grow with the calls
   * in flight, or has stayed above 2 s for 20 s while the ceiling refused calls. Until then the
   * limit holds only calls that can wait, and lets them go at their timeout; it starts at 32 and
   * doubles as calls are answered. Each limit begins by halving the calls in flight. If that or a
   * later cut does not shorten the delay, the limit is lifted, and is not tried again for 8 to 64
   * minutes unless the delay doubles. A nested call is never held, and {@link
   * LlmBulkhead#resetQuota} forgets the limit.
   *
   * @see dev.llmbulkhead.quota.QuotaStats#adaptiveLimit
   */
  public BulkheadBuilder adaptiveConcurrency() {
    this.adaptsConcurrency = true;
    return this;
  }

  /** Sets the mode of calls that name none. The default is {@link Mode#ENFORCE}. */
  public BulkheadBuilder mode(Mode mode) {
    this.mode = Objects.requireNonNull(mode, "mode");
    return this;
  }

  /**
   * Lets a {@code run} that is identical to one in flight share its result instead of running.
   *
   * <p>The callback is not part of the key, so call sites that make different things of one request
   * need different {@linkplain CallOptions#withDedupScope scopes}. Callers that give no tenant or
   * scope all share with each other.
   */
  public BulkheadBuilder deduplicate() {
    return deduplicate(Deduplication.defaults());
  }

  /** Deduplicates with your own key or copying. The cautions of {@link #deduplicate()} apply. */
  public BulkheadBuilder deduplicate(Deduplication settings) {
    this.deduplication = Objects.requireNonNull(settings, "deduplication");
    return this;
  }

  /** Sets the revision of the first limits. The default is 0. */
  public BulkheadBuilder initialRevision(long revision) {
    this.initialRevision = revision;
    return this;
  }

  /**
   * Shares the slots, the token budget, the quota and pauses with every bulkhead of the same {@link
   * #name}, which must be given. The figures on this builder are then those of all replicas
   * together. {@link #build} connects, and waits a bounded time for that; {@link LlmBulkhead#close}
   * disconnects once the last call has ended.
   */
  public BulkheadBuilder shareLimits(SharedLimits store) {
    this.sharedLimits = Objects.requireNonNull(store, "store");
    return this;
  }

  /** Shows each call's wait to {@code tracer}, in place of any that was set before. */
  public BulkheadBuilder tracer(WaitTracer tracer) {
    this.tracer = Objects.requireNonNull(tracer, "tracer");
    return this;
  }

  /** Replaces the system clock, for tests and simulations. */
  public BulkheadBuilder timeSource(TimeSource timeSource) {
    this.timeSource = Objects.requireNonNull(timeSource, "timeSource");
    return this;
  }

  /**
   * Returns a new bulkhead.
   *
   * @throws IllegalArgumentException if a setting is invalid
   */
  public LlmBulkhead build() {
    Checks.notBlank("model", model);
    var limits =
        new Snapshots.Limits(
            initialRevision,
            maxConcurrent,
            maxQueue.orElse(profile.maxQueue()),
            tokenBudget,
            highPriorityReserve,
            classes,
            Optional.ofNullable(quota),
            allowances,
            deployments);
    LimitRules.checkInitial(limits);
    LimitRules.checkStore(LimitRules.allowances(limits), usageStore != null);
    if (sharedLimits != null && name == null) {
      throw Checks.invalid("name", "not set", "set, to say which bulkheads share their limits");
    }
    String named = name == null ? model : Checks.notBlank("name", name);
    var config =
        new BulkheadConfig(
            named,
            model,
            limits,
            resolveDefaultClass(),
            fair || adaptsConcurrency || !deployments.isEmpty(),
            requiresTenant,
            adaptsConcurrency,
            queueTimeout == null
                ? profile.queueTimeout().orElse(null)
                : Checks.notNegative("queueTimeout", queueTimeout),
            estimator == null ? TokenEstimator.modelAware() : estimator,
            Checks.tokens("outputCap", outputCap),
            mode,
            deduplication,
            sharedLimits,
            usageStore,
            usageName == null ? named : Checks.notBlank("usageName", usageName),
            prices,
            tracer,
            timeSource);
    return CoreService.get().create(config);
  }

  private @Nullable String resolveDefaultClass() {
    if (defaultClass == null) {
      return classes.keySet().stream().findFirst().orElse(null);
    }
    if (classes.containsKey(defaultClass)) {
      return defaultClass;
    }
    List<String> alike = classes.keySet().stream().filter(defaultClass::equalsIgnoreCase).toList();
    if (alike.size() != 1) {
      throw Checks.invalid("defaultClass", "'" + defaultClass + "'", "one of " + classes.keySet());
    }
    return alike.getFirst();
  }
}
