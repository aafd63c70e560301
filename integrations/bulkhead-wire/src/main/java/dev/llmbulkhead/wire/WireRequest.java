package dev.llmbulkhead.wire;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.wire.dialect.Dialect;
import dev.llmbulkhead.wire.feedback.FeedbackQueue;
import java.util.List;
import java.util.Map;

/** A request as an {@link Endpoint} read it. Immutable, so it serves any number of attempts. */
public final class WireRequest {
  /** These bear on what a call is charged. */
  private static final List<String> PRICED_PARAMS =
      List.of("background", "web_search_options", "reasoning", "reasoning_effort");

  private final Endpoint endpoint;
  private final Dialect dialect;
  private final LlmRequest request;
  private final boolean streams;
  private final boolean parsed;

  WireRequest(
      Endpoint endpoint, Dialect dialect, LlmRequest request, boolean streams, boolean parsed) {
    this.endpoint = endpoint;
    this.dialect = dialect;
    this.request = request;
    this.streams = streams;
    this.parsed = parsed;
  }

  /** Returns where the request goes. */
  public Endpoint endpoint() {
    return endpoint;
  }

  /** Returns the request as a bulkhead takes it. */
  public LlmRequest request() {
    return request;
  }

  /** Says whether the path, or a body that was parsed, asks for a stream. */
  public boolean streams() {
    return streams;
  }

  /** Says whether the body was understood. If not, only its size is known: do not deduplicate. */
  public boolean parsed() {
    return parsed;
  }

  /**
   * Returns a copy that holds the model, cap, choices, references and hosted tools but no text, for
   * a call that may wait long. Admit it with the reservation that was estimated for this one. The
   * default key never deduplicates it.
   *
   * @param limits those of its bulkhead. The prompt's digests are worked out and kept only where
   *     they are of use: to choose a deployment, or to forecast cache reads that a quota does not
   *     count.
   */
  public WireRequest withoutPrompt(Limits limits) {
    LlmRequest.Builder bare = unkeyed(LlmRequest.builder()).choices(request.choices());
    request.model().ifPresent(bare::model);
    request.maxTokens().ifPresent(bare::maxTokens);
    request.references().forEach(bare::reference);
    PRICED_PARAMS.stream()
        .filter(request.params()::containsKey)
        .forEach(name -> bare.param(name, request.params().get(name)));
    request.tools().stream().filter(ToolDefinition::isHosted).forEach(bare::tool);
    if (!limits.deployments().isEmpty()
        || endpoint.provider().hasFreeCacheReads()
        || limits.quota().filter(quota -> quota.rule().cacheReadsFree()).isPresent()) {
      bare.prefixes(request.prefixes());
    }
    return new WireRequest(endpoint, dialect, bare.build(), streams, parsed);
  }

  /** A parameter that cannot be keyed keeps requests with no text from passing for each other. */
  static LlmRequest.Builder unkeyed(LlmRequest.Builder request) {
    return request.param("unread", new Object());
  }

  /**
   * Starts to read a reply whose headers have arrived.
   *
   * @param headers with names in any case; empty if the client does not show them
   */
  public ReplyReader readReply(int status, Map<String, ? extends List<String>> headers) {
    FeedbackQueue feedback =
        new FeedbackQueue(endpoint.provider(), request.model().orElse(""), status, headers);
    return new ReplyReader(request, dialect, status, headers, feedback);
  }

  /** Returns all the feedback of a reply that is already at hand, such as an error. */
  public List<Feedback> feedback(
      int status, Map<String, ? extends List<String>> headers, byte[] body) {
    ReplyReader reply = readReply(status, headers);
    reply.accept(body);
    reply.end();
    return reply.takeFeedback();
  }

  /** Returns the request's shape, without any of its text. */
  @Override
  public String toString() {
    return "WireRequest[" + endpoint.format() + ", streams=" + streams + ", " + request + "]";
  }
}
