/**
 * The bulkhead and what a call through it needs.
 *
 * <h2>A first call</h2>
 *
 * <ol>
 *   <li>Build an {@link LlmBulkhead}.
 *   <li>Describe the call in an {@link dev.llmbulkhead.request.LlmRequest}.
 *   <li>Run it, and report its {@link TokenUsage} to the {@link Call}.
 *   <li>Catch {@link BulkheadRejectedException}, whose {@link Rejection} says why.
 * </ol>
 *
 * <h2>The rest, when you need it</h2>
 *
 * <ul>
 *   <li>Options of one call: {@link CallOptions}, {@link Priority}, {@link Reservation}.
 *   <li>Capacity that outlives a callback: {@link Admission}, {@link Permit}.
 *   <li>The details of a decision: {@link RejectReason}, {@link Constraint}, {@link Capacity},
 *       {@link Preview}, {@link CallInfo}, {@link UsageReport}.
 *   <li>Settings of a {@link BulkheadBuilder}: {@link Profile}, {@link Mode}, {@link
 *       Deduplication}, {@link TimeSource}.
 * </ul>
 */
package dev.llmbulkhead;
