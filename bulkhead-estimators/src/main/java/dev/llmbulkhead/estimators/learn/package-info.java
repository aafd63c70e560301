/** What a bulkhead's calls teach its estimates. Start at {@link LearningEstimator}. */
package dev.llmbulkhead.estimators.learn;
