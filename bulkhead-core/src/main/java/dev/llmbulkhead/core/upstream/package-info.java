/**
 * The provider's side of the decision: what a call costs, whether the configured quota has room for
 * it, and what its upstream's replies have taught. The two are kept apart, so that one upstream's
 * trouble holds up no other and nothing that a provider says can raise a configured rate.
 *
 * <p>It knows nothing of threads; its owner calls it under the bulkhead's lock.
 */
package dev.llmbulkhead.core.upstream;
