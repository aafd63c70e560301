package dev.llmbulkhead.http;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.quota.Feedback;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Which bulkhead an adapted client's calls go through, and with what options. It is immutable, and
 * can serve any number of clients.
 *
 * {@snippet :
 * HttpBulkhead routes = HttpBulkhead.byModel(model -> model.endsWith("-mini") ? small : large);
 * }
 */
public final class HttpBulkhead {
  private static final Duration USUAL_SILENCE = Duration.ofMinutes(30);

  private final Function<String, ? extends @Nullable LlmBulkhead> router;

  // Written only on a fresh copy, in copyWith.
  private final Settings settings;

  private static final class Settings {
    CallOptions defaults = CallOptions.defaults();

    /** The vendors' SDKs give a whole request this long. */
    Duration longestWait = Duration.ofMinutes(10);

    @Nullable Duration longestSilence;
    boolean trustsAllHeaders;
    Supplier<? extends @Nullable Caller> fallbackCaller = Caller::anonymous;
    Supplier<? extends @Nullable Object> attachment = () -> null;
    @Nullable Function<ProviderReply, List<Feedback>> classifier;
    @Nullable Function<LlmBulkhead, Map<String, DeploymentTarget>> targets;
  }

  private record Sole(LlmBulkhead bulkhead) implements Function<String, LlmBulkhead> {
    @Override
    public LlmBulkhead apply(String model) {
      return bulkhead;
    }

    /** Either alone is in order: a target may await its deployment, or be another client's. */
    void checkSpelling(Set<String> targets) {
      Set<String> deployments = bulkhead.limits().deployments().keySet();
      if (!deployments.containsAll(targets) && !targets.containsAll(deployments)) {
        throw new IllegalArgumentException(
            "The targets are named %s, but the deployments of bulkhead '%s' are %s"
                .formatted(new TreeSet<>(targets), bulkhead.name(), deployments));
      }
    }
  }

  private HttpBulkhead(
      Function<String, ? extends @Nullable LlmBulkhead> router, Settings settings) {
    this.router = router;
    this.settings = settings;
  }

  /** Sends every call through one bulkhead. */
  public static HttpBulkhead of(LlmBulkhead bulkhead) {
    requireNonNull(bulkhead, "bulkhead");
    return byModel(new Sole(bulkhead));
  }

  /**
   * Chooses a bulkhead for each call.
   *
   * @param router gets the model, or the empty string if the request shows none. If it returns
   *     null, the call is sent without admission; but if its model is unknown because its body
   *     could not be read, it fails with an {@link IllegalArgumentException}.
   */
  public static HttpBulkhead byModel(Function<String, ? extends @Nullable LlmBulkhead> router) {
    return new HttpBulkhead(requireNonNull(router, "router"), new Settings());
  }

  /** Returns a copy whose calls start from these options. Their {@link Caller} overrides them. */
  public HttpBulkhead withDefaults(CallOptions options) {
    return copyWith(copy -> copy.defaults = requireNonNull(options, "options"));
  }

  /**
   * Returns a copy with this bound on an asynchronous call's wait, for when neither the call nor
   * its bulkhead has a timeout. Clients do not pass on every cancel, and a call that nobody wants
   * must not wait for ever. The default is ten minutes.
   */
  public HttpBulkhead withLongestWait(Duration wait) {
    if (wait.isNegative()) {
      throw new IllegalArgumentException("longestWait is " + wait + ", but must not be negative");
    }
    return copyWith(copy -> copy.longestWait = wait);
  }

  /**
   * Returns a copy that cuts a reply off, and frees its capacity, once none of it has passed to the
   * caller for this long. The default is 30 minutes, or the request's own timeout if that is
   * longer.
   *
   * <p>A blocking send that gets no headers is ended in the way that a {@link CallHandle} ends it.
   */
  public HttpBulkhead withLongestSilence(Duration silence) {
    if (!silence.isPositive()) {
      throw new IllegalArgumentException("longestSilence is " + silence + ", but must be positive");
    }
    return copyWith(copy -> copy.longestSilence = silence);
  }

  /**
   * Returns a copy that obeys {@linkplain ReservedHeaders reserved headers} whoever made them. Use
   * it only where nobody untrusted can set one, since they choose the tenant and the priority.
   */
  public HttpBulkhead trustingAllHeaders() {
    return copyWith(copy -> copy.trustsAllHeaders = true);
  }

  /**
   * Returns a copy that asks {@code fallback} who is calling, for what no block and no header says.
   * It is asked on the thread that makes the request, must not block, and may return null.
   */
  public HttpBulkhead withFallbackCaller(Supplier<? extends @Nullable Caller> fallback) {
    return copyWith(copy -> copy.fallbackCaller = requireNonNull(fallback, "fallback"));
  }

  /**
   * Returns a copy that {@linkplain dev.llmbulkhead.CallerContext#withAttachment attaches} to each
   * request's caller what {@code attachment} gives, such as its place in a trace. That is asked on
   * the thread that makes the request, must not block, and may return null.
   */
  public HttpBulkhead withAttachment(Supplier<? extends @Nullable Object> attachment) {
    return copyWith(copy -> copy.attachment = requireNonNull(attachment, "attachment"));
  }

  /**
   * Returns a copy in which {@code classifier} decides what feedback a reply gives its bulkhead.
   *
   * {@snippet :
   * routes.withFeedback(
   *     reply -> reply.status() == 498 ? List.of(Feedback.overloaded()) : reply.feedback());
   * }
   *
   * <p>It sees an error once its body has been read, and a success at its headers and again if its
   * stream brings an error. If it throws, that is logged and the adapter's own reading stands.
   */
  public HttpBulkhead withFeedback(Function<ProviderReply, List<Feedback>> classifier) {
    return copyWith(copy -> copy.classifier = requireNonNull(classifier, "classifier"));
  }

  /** Returns a copy whose replies give no feedback. Their usage still counts. */
  public HttpBulkhead withoutFeedback() {
    return withFeedback(reply -> List.of());
  }

  /**
   * Returns a copy that sends each request to the target of the deployment that it is admitted to,
   * and on to another if it fails there. It goes only to deployments whose target speaks its API.
   *
   * <p>A client without targets is charged to the deployment of the call that it runs in, to the
   * one that {@code withDeployments} names in its defaults, or to the bulkhead's only one.
   * Otherwise its calls fail unsent.
   *
   * <h4>Failover</h4>
   *
   * <table>
   * <caption>Failover</caption>
   * <tr><th>An attempt meets <th>It moves <th>It counts as {@code Feedback.down()}
   * <tr><td>No connection, or one that breaks before the headers or a stream's first event
   *     <td>Yes <td>Yes
   * <tr><td>401, 403, 5xx, or a key's supplier that throws <td>Yes <td>Unless it is an overload
   * <tr><td>402, 408, 429 <td>Yes <td>No
   * <tr><td>404 <td>Yes <td>If the target names the model
   * <tr><td>An error as a stream's first event <td>Yes <td>If it is the server's fault
   * <tr><td>"Not found" for state that the request names <td>Yes, unless the state's deployment
   *     is known <td>No
   * <tr><td>The client's timeout for a reply <td>No: the model may still be at work <td>Yes
   * </table>
   *
   * <p>A call tries each deployment once, and ends at its fourth failure. It keeps its slot, and
   * each attempt is charged where it went. A move waits for room as long as the call may wait, 30 s
   * at most. If no other deployment takes the call, the caller gets the provider's last failure as
   * it came. A stream's headers are held back until its first event; after that nothing moves.
   *
   * <p>Uploads, polls and all else that runs no model go to the client's own address. So state of
   * unknown origin is looked for there first, and a {@code background} response is made there. A
   * response that was made elsewhere can be continued, but not retrieved.
   *
   * <h4>Credentials</h4>
   *
   * <p>A target gets only those of the client's headers that are known to be harmless: content, API
   * versions and betas, tracing and SDK telemetry. {@code forwarding(name)} adds one. Keys,
   * cookies, organisation headers and query keys stay behind, unless the target is at the client's
   * own host and sets no header.
   *
   * <table>
   * <caption>What each adapter does to keep credentials apart</caption>
   * <tr><th>Client <th>With targets
   * <tr><td>The JDK's, LangChain4j <td>Set-up fails if the client follows redirects or has an
   *     authenticator.
   * <tr><td>OkHttp, google-genai <td>A redirect to another host is a failed attempt. For the
   *     interceptor alone, use {@code interceptor(routes, builder)}.
   * <tr><td>openai-java, anthropic-java <td>Other targets are reached through a copy of the
   *     transport that follows no redirect. Set-up fails for a transport that is not on OkHttp,
   *     for a backend such as Bedrock's or Vertex AI's, and where the SDK's packages are not
   *     open to {@code dev.llmbulkhead.http}.
   * </table>
   *
   * @param targets by the name of their deployment
   * @throws IllegalArgumentException if a name looks misspelt: this is of one bulkhead, a target is
   *     of none of its deployments, and one of those has no target
   */
  public HttpBulkhead withTargets(Map<String, DeploymentTarget> targets) {
    Map<String, DeploymentTarget> fixed = Map.copyOf(targets);
    if (router instanceof Sole sole) {
      sole.checkSpelling(fixed.keySet());
    }
    return withTargets(bulkhead -> fixed);
  }

  /**
   * Returns a copy whose targets may change, or differ by bulkhead. Add a target before its
   * deployment, and remove it after.
   *
   * @param targets is asked several times for each request, and must not block
   */
  public HttpBulkhead withTargets(Function<LlmBulkhead, Map<String, DeploymentTarget>> targets) {
    return copyWith(copy -> copy.targets = requireNonNull(targets, "targets"));
  }

  /** Says whether {@code withTargets} has been used. */
  public boolean hasTargets() {
    return settings.targets != null;
  }

  /** Returns the targets of a bulkhead's deployments at this moment. */
  public Map<String, DeploymentTarget> targets(LlmBulkhead bulkhead) {
    return settings.targets == null
        ? Map.of()
        : Objects.requireNonNullElse(settings.targets.apply(bulkhead), Map.of());
  }

  /** Returns the bulkhead for a model, or nothing if its calls are sent without admission. */
  public Optional<LlmBulkhead> bulkheadFor(String model) {
    return Optional.ofNullable(router.apply(model));
  }

  /** Returns the options that calls start from. */
  public CallOptions defaults() {
    return settings.defaults;
  }

  /** Returns the bound on an asynchronous wait that has no other. */
  public Duration longestWait() {
    return settings.longestWait;
  }

  /** Returns how long a reply may stay silent, if its client gives the request this long. */
  public Duration longestSilence(Duration clientsTimeout) {
    Duration set = settings.longestSilence;
    if (set != null) {
      return set;
    }
    return clientsTimeout.compareTo(USUAL_SILENCE) > 0 ? clientsTimeout : USUAL_SILENCE;
  }

  /** Returns the function that reclassifies replies, if there is one. */
  public Optional<Function<ProviderReply, List<Feedback>>> feedbackClassifier() {
    return Optional.ofNullable(settings.classifier);
  }

  /** Returns a snapshot of this thread's caller, with the fallback filling in. */
  public Caller currentCaller() {
    Caller fallback = settings.fallbackCaller.get();
    Caller caller = fallback == null ? Caller.current() : Caller.current().orElse(fallback);
    Object attachment = settings.attachment.get();
    return attachment == null ? caller : Caller.of(caller.context().withAttachment(attachment));
  }

  /**
   * Returns who makes a request: {@code caller}, overridden by the headers that are trusted.
   *
   * @throws IllegalArgumentException if such a header is unknown or has a wrong value
   */
  public Caller callerOf(Map<String, ? extends List<String>> headers, Caller caller) {
    return ReservedHeaders.read(headers, caller, settings.trustsAllHeaders);
  }

  private HttpBulkhead copyWith(Consumer<Settings> change) {
    var copy = new Settings();
    copy.defaults = settings.defaults;
    copy.longestWait = settings.longestWait;
    copy.longestSilence = settings.longestSilence;
    copy.trustsAllHeaders = settings.trustsAllHeaders;
    copy.fallbackCaller = settings.fallbackCaller;
    copy.attachment = settings.attachment;
    copy.classifier = settings.classifier;
    copy.targets = settings.targets;
    change.accept(copy);
    return new HttpBulkhead(router, copy);
  }
}
