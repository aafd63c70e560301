package dev.llmbulkhead.usage;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spi.Checks;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The limits on use over time of a bulkhead, or of one of its classes. A call must fit them all.
 *
 * <p>A tenant's quota and its spend limits are each taken from the first of these that sets any:
 * what {@link Usage} has stored for it, {@code byTenant}, its class, and the bulkhead.
 *
 * <p>A change of amount or class keeps what was used, whereas another period or zone counts from
 * nothing. A tenant's or class's <b>money is counted across all bulkheads of one store</b>, so
 * chat, embeddings and a second provider draw on the same month. Give each the limit, as a bulkhead
 * counts only what it limits. Requests, tokens and {@code spend} are counted for each {@code
 * usageName}, which is by default the bulkhead's name.
 *
 * <h2>Holds and waits</h2>
 *
 * <p>A call holds its worst case: its estimated input and its whole output cap, at the dearest
 * price that could apply. When it ends it is charged what it really cost.
 *
 * <ul>
 *   <li><b>With true estimates a limit is never passed.</b> With low ones, it is passed by at most
 *       the errors of the calls that were running when it was reached. A request with no {@code
 *       maxTokens} holds the {@code outputCap}, and output beyond that is such an error.
 *   <li><b>All of it can be used,</b> but for a last part that is smaller than one call's worst
 *       case.
 * </ul>
 *
 * <p>With a {@code fairQueue}, and in a batch, a call that lacks room waits if that can help.
 * Otherwise it is refused at once.
 *
 * <table>
 * <caption>When a call waits for an allowance</caption>
 * <tr><th>In its way <th>It waits
 * <tr><td>Only holds of running calls <td>Until they end. With no timeout it gives up once
 *     they have not changed for 10 minutes.
 * <tr><td>What is spent <td>If the reset is within its timeout. With no timeout, only for a
 *     cycle of an hour or less.
 * </table>
 *
 * <p>Such calls wait apart from the queue, so they hold up no other tenant, and the tenant with the
 * most waiters gives way when it is full. Tenants take turns at a class's or bulkhead's limit. Room
 * that another bulkhead or replica frees is noticed within a second.
 *
 * <p>A call made from a callback may be waiting for its own caller's hold. So a blocking one does
 * not wait for holds, and any other gives up after 30 s without a change.
 *
 * <table>
 * <caption>How an allowance refuses</caption>
 * <tr><th>Refusal <th>Reason <th>Constraint
 * <tr><td>Requests or tokens <td>{@code RATE_LIMIT} <td>{@code TENANT},
 *     {@code ADMISSION_CLASS} or {@code GLOBAL}
 * <tr><td>Money <td>{@code SPEND_LIMIT} <td>The same
 * <tr><td>Money, and the model has no price <td>{@code NO_PRICE} <td>The same
 * <tr><td>The store cannot be reached <td>{@code RATE_LIMIT} <td>{@code USAGE_OUTAGE}
 * </table>
 *
 * <p>{@code wouldAdmit} sees allowances only in a store in memory.
 *
 * <h2>What a call is charged</h2>
 *
 * <table>
 * <caption>Charges</caption>
 * <tr><th>The call <th>Is charged
 * <tr><td>Reported its usage <td>That. An input of 0 is replaced by the estimate.
 * <tr><td>Ended, or its permit was closed, with no usage <td>Its reservation: the estimate and
 *     the whole cap
 * <tr><td>Was cancelled, timed out or cut short <td>Its prompt and its output so far. For
 *     {@code stream}, at least a token for each element read.
 * <tr><td>Was turned away, as its feedback says, or threw another exception before any report
 *     <td>Nothing, not even a request
 * <tr><td>Shared an identical call's reply <td>Nothing
 * <tr><td>Ran only because of observe mode <td>The same as any other
 * </table>
 *
 * <p>Each attempt is held and priced on its own, for its call's tenant. The first takes over its
 * call's hold, if it needs at most a tenth more.
 *
 * <p>Report usage before any work of your own that can throw, or the call costs nothing. The
 * adapters do so for you.
 *
 * @param eachTenant what every tenant may use; calls with no tenant count as the tenant ""
 * @param byTenant what single tenants may use instead; only a bulkhead has these
 * @param total what all calls of the bulkhead or class may use together
 */
public record Allowances(
    List<Allowance> eachTenant, Map<String, List<Allowance>> byTenant, List<Allowance> total) {
  private static final Comparator<Allowance> ORDER =
      Comparator.comparing(Allowance::unit)
          .thenComparing(limit -> limit.cycle().length())
          .thenComparing(limit -> limit.cycle().toString());
  private static final Allowances NONE = new Allowances(List.of(), Map.of(), List.of());

  /** Copies and sorts the lists, and checks that none has two limits of one unit and cycle. */
  public Allowances {
    eachTenant = sorted(eachTenant);
    total = sorted(total);
    var copy = new TreeMap<String, List<Allowance>>();
    byTenant.forEach((tenant, own) -> copy.put(tenant, sorted(own)));
    copy.values().removeIf(List::isEmpty);
    byTenant = Collections.unmodifiableMap(copy);
  }

  private static List<Allowance> sorted(List<Allowance> limits) {
    var distinct = new TreeSet<>(ORDER);
    distinct.addAll(limits);
    if (distinct.size() < limits.size()) {
      throw Checks.invalid("the list of limits", limits, "at most one for each unit and cycle");
    }
    return List.copyOf(distinct);
  }

  /** Returns no limits. */
  public static Allowances none() {
    return NONE;
  }

  /** Returns a copy with another quota for each tenant. */
  public Allowances withTenantQuota(Quota quota) {
    return new Allowances(replace(eachTenant, quota), byTenant, total);
  }

  /** Returns a copy with other spend limits for each tenant. */
  public Allowances withTenantSpend(SpendLimit... limits) {
    return new Allowances(replace(eachTenant, limits), byTenant, total);
  }

  /** Returns a copy with another quota for one tenant. */
  public Allowances withTenantQuota(String tenant, Quota quota) {
    return withTenant(tenant, replace(byTenant.getOrDefault(tenant, List.of()), quota));
  }

  /** Returns a copy with other spend limits for one tenant. */
  public Allowances withTenantSpend(String tenant, SpendLimit... limits) {
    return withTenant(tenant, replace(byTenant.getOrDefault(tenant, List.of()), limits));
  }

  /** Returns a copy with another quota for all calls together. */
  public Allowances withQuota(Quota quota) {
    return new Allowances(eachTenant, byTenant, replace(total, quota));
  }

  /** Returns a copy with other spend limits for all calls together. */
  public Allowances withSpend(SpendLimit... limits) {
    return new Allowances(eachTenant, byTenant, replace(total, limits));
  }

  /** Returns all the limits that are set, whoever they are for. */
  public Stream<Allowance> all() {
    return Stream.concat(Stream.of(eachTenant, total), byTenant.values().stream())
        .flatMap(List::stream);
  }

  private Allowances withTenant(String tenant, List<Allowance> own) {
    var edited = new HashMap<>(byTenant);
    edited.put(tenant, own);
    return new Allowances(eachTenant, edited, total);
  }

  private static List<Allowance> replace(List<Allowance> limits, Quota quota) {
    return Stream.concat(
            limits.stream().filter(limit -> limit.unit() == Unit.MONEY),
            Allowance.of(quota).stream())
        .toList();
  }

  private static List<Allowance> replace(List<Allowance> limits, SpendLimit[] spend) {
    return Stream.concat(
            limits.stream().filter(limit -> limit.unit() != Unit.MONEY),
            Allowance.of(spend).stream())
        .toList();
  }
}
