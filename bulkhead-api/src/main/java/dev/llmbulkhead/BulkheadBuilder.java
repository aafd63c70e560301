package dev.llmbulkhead;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Allowances;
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
 * An invalid one throws {@link IllegalArgumentException} from {@link #build}, naming the setting,
 * the value and the rule.
 */
public final class BulkheadBuilder {
  private final String model;
  private final int maxConcurrent;
  private final Map<String, ClassLimits> classes = new LinkedHashMap<>();
  private @Nullable String name;
  private Profile profile = Profile.INTERACTIVE;
  private OptionalInt maxQueue = OptionalInt.empty();
  private @Nullable Duration queueTimeout;
  private boolean fair;
  private boolean requiresTenant;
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
   */
  public BulkheadBuilder maxQueue(int calls) {
    this.maxQueue = OptionalInt.of(calls);
    return this;
  }

  /**
   * Lets up to {@code maxQueue} calls wait for whichever limit holds them. Capacity is then shared
   * by tokens: between classes by weight, and equally between the tenants of a class.
   */
  public BulkheadBuilder fairQueue(int maxQueue) {
    this.fair = true;
    return maxQueue(maxQueue);
  }

  /**
   * Bounds a wait in the queue, never the call itself. The default is no bound. It makes no queue:
   * that takes {@link #maxQueue}, {@link #fairQueue} or a {@link #profile}.
   */
  public BulkheadBuilder queueTimeout(Duration timeout) {
    this.queueTimeout = Objects.requireNonNull(timeout, "queueTimeout");
    return this;
  }

  /**
   * Limits the tokens that running calls hold at once. This is not a spend cap or a rate; see
   * {@link #quota} for tokens per minute.
   */
  public BulkheadBuilder tokenBudget(long tokens) {
    this.tokenBudget = OptionalLong.of(tokens);
    return this;
  }

  /** Keeps this part of the budget for {@linkplain Priority#HIGH high-priority} calls. */
  public BulkheadBuilder highPriorityReserve(long tokens) {
    this.highPriorityReserve = tokens;
    return this;
  }

  /** Keeps calls inside the provider's rates, such as requests and tokens per minute. */
  public BulkheadBuilder quota(Quota quota) {
    this.quota = Objects.requireNonNull(quota, "quota");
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
            Allowances.none());
    LimitRules.checkInitial(limits);
    if (sharedLimits != null && name == null) {
      throw Checks.invalid("name", "not set", "set, to say which bulkheads share their limits");
    }
    var config =
        new BulkheadConfig(
            name == null ? model : Checks.notBlank("name", name),
            model,
            limits,
            resolveDefaultClass(),
            fair,
            requiresTenant,
            queueTimeout == null
                ? profile.queueTimeout().orElse(null)
                : Checks.notNegative("queueTimeout", queueTimeout),
            estimator == null ? TokenEstimator.modelAware() : estimator,
            Checks.tokens("outputCap", outputCap),
            mode,
            deduplication,
            sharedLimits,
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
