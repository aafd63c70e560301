/**
 * The quota's part of the admission decision.
 *
 * <p>Everything that can hold a call back is an {@code Allowance}: an amount on one meter that
 * comes back with time. A call starts when every allowance has room, and is then booked on all of
 * them. There are two sets, kept apart so that nothing a provider says can loosen what the user
 * configured, and so that all of it can be forgotten at once:
 *
 * <ul>
 *   <li>each configured rate is a {@code RateLimit}, made of a {@code Bucket} or of {@code
 *       SlidingWindow}s;
 *   <li>{@code Lessons} holds what feedback taught: a {@code Mirror} of each limit that the
 *       provider reports on, the {@code Pause} after a 429, the {@code BlindPacer} for limits that
 *       only 429s reveal, and the {@code OverloadCap}.
 * </ul>
 *
 * <p>{@code Allowances} holds both sets. {@code QuotaLedger} prices and settles calls on them, and
 * {@code Learner} takes in the feedback.
 *
 * <p>All of it is plain arithmetic under the bulkhead's lock. Times are nanoseconds since the
 * ledger was made, and never go back.
 */
package dev.llmbulkhead.core.quota;
