package dev.llmbulkhead;

import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one call. It is immutable, so it can be kept in a constant.
 *
 * {@snippet :
 * CallOptions options = CallOptions.defaults().withClass("chat").withTenant("acme");
 * }
 */
public final class CallOptions {
  private static final Set<RejectReason> SHADOWABLE =
      Collections.unmodifiableSet(
          EnumSet.complementOf(
              EnumSet.of(
                  RejectReason.ABORTED, RejectReason.SHUTDOWN, RejectReason.UNSHAREABLE_RESULT)));
  private static final CallOptions DEFAULTS = new CallOptions(new Draft());

  private final @Nullable Priority priority;
  private final @Nullable String admissionClass;
  private final @Nullable String tenant;
  private final @Nullable Duration timeout;
  private final @Nullable Reservation reservation;
  private final @Nullable Mode mode;
  private final Set<RejectReason> shadowReasons;
  private final @Nullable String dedupScope;
  private final boolean deduplicated;
  private final @Nullable UnaryOperator<@Nullable Object> shareResult;
  private final @Nullable UnaryOperator<Duration> followerPatience;
  private final @Nullable Duration borrowDeadline;
  private final @Nullable String upstream;
  private final @Nullable Call enclosingCall;
  private final @Nullable Set<String> deployments;
  private final Set<String> excludedDeployments;

  private CallOptions(Draft draft) {
    priority = draft.priority;
    admissionClass = draft.admissionClass;
    tenant = draft.tenant;
    timeout = draft.timeout;
    reservation = draft.reservation;
    mode = draft.mode;
    shadowReasons = draft.shadowReasons;
    dedupScope = draft.dedupScope;
    deduplicated = draft.deduplicated;
    shareResult = draft.shareResult;
    followerPatience = draft.followerPatience;
    borrowDeadline = draft.borrowDeadline;
    upstream = draft.upstream;
    enclosingCall = draft.enclosingCall;
    deployments = draft.deployments;
    excludedDeployments = draft.excludedDeployments;
  }

  /** Returns options for a call of normal priority, in the default class, with no tenant. */
  public static CallOptions defaults() {
    return DEFAULTS;
  }

  /** Returns a copy with this priority. */
  public CallOptions withPriority(Priority priority) {
    Draft draft = draft();
    draft.priority = Objects.requireNonNull(priority, "priority");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy in this admission class. A call with a class that its bulkhead lacks throws.
   *
   * <p>The name matches in any letter case. On a bulkhead that has no classes, any class throws.
   */
  public CallOptions withClass(String name) {
    Draft draft = draft();
    draft.admissionClass = Objects.requireNonNull(name, "class");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy for this tenant, which may be any string. A fair queue shares equally between
   * tenants, and deduplication never shares across them.
   */
  public CallOptions withTenant(String tenant) {
    Draft draft = draft();
    draft.tenant = Objects.requireNonNull(tenant, "tenant");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy that waits this long at most, instead of the bulkhead's queue timeout. It also
   * bounds a wait for an identical call. It never bounds the call itself.
   */
  public CallOptions withTimeout(Duration timeout) {
    Draft draft = draft();
    draft.timeout = Checks.notNegative("timeout", timeout);
    return new CallOptions(draft);
  }

  /** Returns a copy that reserves this, instead of the estimate. */
  public CallOptions withReservation(Reservation reservation) {
    Draft draft = draft();
    draft.reservation = Objects.requireNonNull(reservation, "reservation");
    return new CallOptions(draft);
  }

  /** Returns a copy in this mode, instead of the bulkhead's. */
  public CallOptions withMode(Mode mode) {
    Draft draft = draft();
    draft.mode = Objects.requireNonNull(mode, "mode");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy for which observe mode overrides only these refusals. The default is all that it
   * can: every limit, {@link RejectReason#TIMEOUT} and {@link RejectReason#NO_TENANT}.
   */
  public CallOptions withShadowReasons(Set<RejectReason> reasons) {
    Draft draft = draft();
    draft.shadowReasons = shadowable(reasons);
    return new CallOptions(draft);
  }

  /**
   * Returns a copy that goes only to one of these deployments. Names that the bulkhead does not
   * have are passed over, as they may have been removed. An attempt {@linkplain #within within} a
   * call stays on that call's deployment, unless it has this or {@link #withoutDeployment}; the
   * call's own still hold then.
   *
   * <p>The order of a {@link SequencedSet} is the one in which to look for state on a server whose
   * deployment is not known.
   */
  public CallOptions withDeployments(Set<String> names) {
    Draft draft = draft();
    draft.deployments =
        names instanceof SequencedSet
            ? Collections.unmodifiableSequencedSet(new LinkedHashSet<>(List.copyOf(names)))
            : Set.copyOf(names);
    return new CallOptions(draft);
  }

  /** Returns a copy that also keeps away from this deployment, as after it has failed there. */
  public CallOptions withoutDeployment(String name) {
    Draft draft = draft();
    draft.excludedDeployments =
        Stream.concat(excludedDeployments.stream(), Stream.of(name))
            .collect(Collectors.toUnmodifiableSet());
    return new CallOptions(draft);
  }

  /** Returns a copy that shares results only with calls of the same scope. */
  public CallOptions withDedupScope(String scope) {
    Draft draft = draft();
    draft.dedupScope = Objects.requireNonNull(scope, "scope");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy that, when it leads, makes each follower's result with this function instead of
   * the bulkhead's {@link Deduplication#withShareResult}. It suits a call site with a {@linkplain
   * #withDedupScope scope} and a result type of its own.
   */
  public CallOptions withShareResult(UnaryOperator<@Nullable Object> shareResult) {
    Draft draft = draft();
    draft.shareResult = Objects.requireNonNull(shareResult, "shareResult");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy that, when it follows an identical call, keeps a timeout on that call's work, as
   * an adapter does for its client's HTTP timeout.
   *
   * @param patience gets how long this call has waited while its leader was running, and returns
   *     when to be asked again. What it throws ends the wait and reaches the caller. It runs on the
   *     caller's thread.
   */
  public CallOptions withFollowerPatience(UnaryOperator<Duration> patience) {
    Draft draft = draft();
    draft.followerPatience = Objects.requireNonNull(patience, "patience");
    return new CallOptions(draft);
  }

  /** Returns a copy that neither leads nor follows identical calls. */
  public CallOptions withoutDedup() {
    Draft draft = draft();
    draft.deduplicated = false;
    return new CallOptions(draft);
  }

  /**
   * Returns a copy with a deadline for {@code run}, which applies only if the call borrowed its
   * slot. When it passes, the slot is given back, the callback is interrupted, and the caller gets
   * {@link BorrowDeadlineException} once the callback has ended.
   *
   * <p>The callback then always runs on a virtual thread of its own, borrowed or not, so it sees
   * scoped values from Java 25 on, but not thread-locals.
   *
   * <p>The deadline does not apply after {@link Call#abandonBorrowedConcurrency}. The slot is back
   * on time even if the callback ignores the interrupt. If the callback had already returned a
   * stage, the slot is given back and the stage goes on.
   */
  public CallOptions withBorrowDeadline(Duration deadline) {
    Draft draft = draft();
    draft.borrowDeadline = Checks.positive("borrowDeadline", deadline);
    return new CallOptions(draft);
  }

  /**
   * Returns a copy that names the provider quota which the call counts against, such as a digest of
   * its host, credential and model. Feedback holds only for its own upstream, and identical calls
   * to different upstreams share no result. A configured quota counts all of them together. A
   * bulkhead remembers 1,024 upstreams, and calls that name none share one.
   */
  public CallOptions withUpstream(String key) {
    Draft draft = draft();
    draft.upstream = Objects.requireNonNull(key, "upstream");
    return new CallOptions(draft);
  }

  /**
   * Returns a copy for one attempt of a call that is already admitted, such as a retry or a round
   * of a tool loop. The attempt uses that call's slot and tokens, and keeps them held until it
   * ends. The first attempt also uses its quota charge; each later one is charged to the quota
   * anew, and may wait or be refused for it. The attempts' usage adds up to the call's.
   *
   * <p>If {@code call} has ended or belongs to another bulkhead, the attempt is admitted on its
   * own.
   */
  public CallOptions within(Call call) {
    Draft draft = draft();
    draft.enclosingCall = Objects.requireNonNull(call, "call");
    return new CallOptions(draft);
  }

  /** Returns the priority. */
  public Priority priority() {
    return priority == null ? Priority.NORMAL : priority;
  }

  boolean hasPriority() {
    return priority != null;
  }

  /** Returns the class, if one was named. */
  public Optional<String> admissionClass() {
    return Optional.ofNullable(admissionClass);
  }

  /** Returns the tenant, if one was named. */
  public Optional<String> tenant() {
    return Optional.ofNullable(tenant);
  }

  /** Returns the call's own timeout, if any. */
  public Optional<Duration> timeout() {
    return Optional.ofNullable(timeout);
  }

  /** Returns the reservation that replaces the estimate, if any. */
  public Optional<Reservation> reservation() {
    return Optional.ofNullable(reservation);
  }

  /** Returns the call's own mode, if any. */
  public Optional<Mode> mode() {
    return Optional.ofNullable(mode);
  }

  /** Returns the refusals that observe mode overrides. */
  public Set<RejectReason> shadowReasons() {
    return shadowReasons;
  }

  /** Returns the only deployments that the call may go to, if it names any. */
  public Optional<Set<String>> deployments() {
    return Optional.ofNullable(deployments);
  }

  /** Returns the deployments that the call must not go to. */
  public Set<String> excludedDeployments() {
    return excludedDeployments;
  }

  /** Returns the deduplication scope, if any. */
  public Optional<String> dedupScope() {
    return Optional.ofNullable(dedupScope);
  }

  /** Returns whether the call may lead or follow identical calls. */
  public boolean deduplicated() {
    return deduplicated;
  }

  /** Returns the call's own way to share its result, if any. */
  public Optional<UnaryOperator<@Nullable Object>> shareResult() {
    return Optional.ofNullable(shareResult);
  }

  /** Returns what bounds the wait for a running leader, if anything. */
  public Optional<UnaryOperator<Duration>> followerPatience() {
    return Optional.ofNullable(followerPatience);
  }

  /** Returns the borrowed-slot deadline, if any. */
  public Optional<Duration> borrowDeadline() {
    return Optional.ofNullable(borrowDeadline);
  }

  /** Returns the upstream, if one was named. */
  public Optional<String> upstream() {
    return Optional.ofNullable(upstream);
  }

  /** Returns the call that this is an attempt of, if any. */
  public Optional<Call> enclosingCall() {
    return Optional.ofNullable(enclosingCall);
  }

  /** Returns what was set, but for the tenant, scope and upstream, which may hold a credential. */
  @Override
  public String toString() {
    var set = new StringJoiner(", ", "CallOptions[", "]").add("priority=" + priority());
    admissionClass().ifPresent(value -> set.add("class=" + value));
    timeout().ifPresent(value -> set.add("timeout=" + value));
    reservation().ifPresent(value -> set.add("reservation=" + value));
    mode().ifPresent(value -> set.add("mode=" + value));
    borrowDeadline().ifPresent(value -> set.add("borrowDeadline=" + value));
    return (deduplicated ? set : set.add("withoutDedup")).toString();
  }

  private static Set<RejectReason> shadowable(Set<RejectReason> reasons) {
    if (!SHADOWABLE.containsAll(reasons)) {
      throw Checks.invalid("shadowReasons", reasons, "among " + SHADOWABLE);
    }
    return Set.copyOf(reasons);
  }

  private Draft draft() {
    var draft = new Draft();
    draft.priority = priority;
    draft.admissionClass = admissionClass;
    draft.tenant = tenant;
    draft.timeout = timeout;
    draft.reservation = reservation;
    draft.mode = mode;
    draft.shadowReasons = shadowReasons;
    draft.dedupScope = dedupScope;
    draft.deduplicated = deduplicated;
    draft.shareResult = shareResult;
    draft.followerPatience = followerPatience;
    draft.borrowDeadline = borrowDeadline;
    draft.upstream = upstream;
    draft.enclosingCall = enclosingCall;
    draft.deployments = deployments;
    draft.excludedDeployments = excludedDeployments;
    return draft;
  }

  /** A copy being edited, so that the options' own fields can be final. */
  private static final class Draft {
    @Nullable Priority priority;
    @Nullable String admissionClass;
    @Nullable String tenant;
    @Nullable Duration timeout;
    @Nullable Reservation reservation;
    @Nullable Mode mode;
    Set<RejectReason> shadowReasons = SHADOWABLE;
    @Nullable String dedupScope;
    boolean deduplicated = true;
    @Nullable UnaryOperator<@Nullable Object> shareResult;
    @Nullable UnaryOperator<Duration> followerPatience;
    @Nullable Duration borrowDeadline;
    @Nullable String upstream;
    @Nullable Call enclosingCall;
    @Nullable Set<String> deployments;
    Set<String> excludedDeployments = Set.of();
  }
}
