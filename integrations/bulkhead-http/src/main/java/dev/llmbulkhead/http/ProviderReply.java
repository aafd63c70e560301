package dev.llmbulkhead.http;

import dev.llmbulkhead.quota.Feedback;
import java.util.List;
import java.util.Map;

/**
 * A reply, as {@link HttpBulkhead#withFeedback} shows it.
 *
 * @param status its HTTP status
 * @param headers its headers, whose names ignore case
 * @param errorBody the first 64 KB of its body if the status is 400 or more, else empty
 * @param feedback what the adapter has read in it, and would pass on
 */
public record ProviderReply(
    int status, Map<String, List<String>> headers, String errorBody, List<Feedback> feedback) {
  /** Leaves out the headers and the body, which may quote a credential or the prompt. */
  @Override
  public String toString() {
    return "ProviderReply[status=" + status + ", feedback=" + feedback + "]";
  }
}
