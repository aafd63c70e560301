package dev.llmbulkhead;

/**
 * Why a call was refused.
 *
 * <h2>The order of the checks</h2>
 *
 * <p>The first row that applies decides. The checks and the taking of capacity are one atomic step.
 * Under a fair queue, and in a batch, a call waits for a limit instead of being refused by it.
 *
 * <table>
 * <caption>What is decided for a call that arrives</caption>
 * <tr><th>Condition <th>Outcome <th>Constraint
 * <tr><td>The thread is interrupted <td>{@code ABORTED} <td>
 * <tr><td>The bulkhead is closed <td>{@code SHUTDOWN} <td>
 * <tr><td>The bulkhead has {@code requireTenant()}, and the call has no tenant
 *     <td>{@code NO_TENANT} <td>
 * <tr><td>The tokens would pass the budget, less the reserve at normal priority. A call that
 *     fits its class's token floor is checked against the whole budget.
 *     <td>{@code BUDGET_LIMIT} <td>{@code GLOBAL}
 * <tr><td>The class would pass its token or slot ceiling <td>{@code BUDGET_LIMIT},
 *     {@code CONCURRENCY_LIMIT} <td>{@code ADMISSION_CLASS}
 * <tr><td>The tenant would pass its token or slot cap <td>{@code BUDGET_LIMIT},
 *     {@code CONCURRENCY_LIMIT} <td>{@code TENANT}
 * <tr><td>The call would borrow a slot or tokens that floors protect
 *     <td>{@code CONCURRENCY_LIMIT}, {@code BUDGET_LIMIT}
 *     <td>{@code ADMISSION_CLASS_PROTECTION}
 * <tr><td>The quota has no room, or feedback holds back the call's upstream
 *     <td>{@code RATE_LIMIT} <td>{@code GLOBAL}
 * <tr><td>A slot is free <td><b>Admitted</b> <td>
 * <tr><td>{@code maxConcurrent} or {@code maxQueue} is 0 <td>{@code CONCURRENCY_LIMIT}
 *     <td>{@code GLOBAL}
 * <tr><td>The queue is full <td>{@code QUEUE_LIMIT} <td>{@code GLOBAL}
 * <tr><td>An allowance has no room <td>{@code RATE_LIMIT}, {@code SPEND_LIMIT},
 *     {@code NO_PRICE} <td>{@code TENANT}, {@code ADMISSION_CLASS}, {@code GLOBAL},
 *     {@code USAGE_OUTAGE}
 * <tr><td>No deployment has room, or may take it <td>{@code CONCURRENCY_LIMIT},
 *     {@code RATE_LIMIT}, {@code NO_DEPLOYMENT} <td>{@code DEPLOYMENT}
 * <tr><td>The call is nested, and could never start <td>{@code CONCURRENCY_LIMIT},
 *     {@code BUDGET_LIMIT} <td>{@code NESTING}
 * <tr><td>Otherwise <td><b>Waits</b> <td>
 * </table>
 *
 * <p>With shared limits, a call that this table admits must also pass the store. It then waits or
 * is refused as if the limit were its own bulkhead's.
 *
 * <table>
 * <caption>What shared limits add</caption>
 * <tr><th>Condition <th>Outcome <th>Constraint
 * <tr><td>The replicas together have no slot, tokens or quota for it
 *     <td>{@code CONCURRENCY_LIMIT}, {@code BUDGET_LIMIT}, {@code RATE_LIMIT}
 *     <td>{@code SHARED}
 * <tr><td>The store is lost, and the outage policy allows this replica no more <td>The same
 *     <td>{@code SHARED_OUTAGE}
 * </table>
 */
public enum RejectReason {
  /** No slot was free. */
  CONCURRENCY_LIMIT,
  /** The queue was full, or the call gave way to a class or tenant with fewer waiters. */
  QUEUE_LIMIT,
  /** Too few tokens were free. */
  BUDGET_LIMIT,
  /**
   * The provider's, a tenant's or a class's quota had no room, or the provider asked for a pause.
   */
  RATE_LIMIT,
  /** The wait outlasted its timeout. */
  TIMEOUT,
  /** The caller was interrupted, or cancelled its future. */
  ABORTED,
  /** The bulkhead is closed. */
  SHUTDOWN,
  /** The call followed an identical one whose result can be consumed only once. */
  UNSHAREABLE_RESULT,
  /** The bulkhead {@linkplain BulkheadBuilder#requireTenant requires a tenant}, and had none. */
  NO_TENANT,
  /** A spend limit had no room for the call's worst case. */
  SPEND_LIMIT,
  /**
   * A spend limit applies, and the call's model has no {@linkplain BulkheadBuilder#prices price}.
   */
  NO_PRICE,
  /**
   * No deployment may take the call: its options, its state on a server or draining rule all out.
   */
  NO_DEPLOYMENT
}
