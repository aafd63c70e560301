/** Which of a bulkhead's deployments a call may use, and which it goes to. Start at Router. */
package dev.llmbulkhead.core.route;
