package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.List;
import java.util.Map;

/** One API's way of writing requests and replies. Implementations hold no state. */
public interface Dialect {
  /** Returns the dialect that a request is in, where its path leaves that open. */
  default Dialect forBody(JsonObject body) {
    return this;
  }

  /**
   * Moves the prompt from a request's body to the builder.
   *
   * <p>What stays in the body becomes the request's parameters, and so counts towards the dedup
   * key. Whatever is {@linkplain JsonObject#take taken} must therefore reach the builder unchanged.
   */
  void movePrompt(JsonObject body, LlmRequest.Builder request);

  /** Says whether a request's body asks for a stream. */
  default boolean streams(JsonObject body) {
    return body.isTrue("stream");
  }

  /** Returns the parts of a reply, or of one event of a stream, that {@link #read} needs. */
  Selection replyParts();

  /** Notes usage that a successful reply's headers state. */
  default void readHeaders(Map<String, ? extends List<String>> headers, Progress progress) {}

  /** Notes what a reply, or one event of a stream, says. */
  void read(Skim reply, Progress progress);

  /** Says whether a bare object that opens a body is the whole reply. */
  default boolean isWholeReply(JsonObject fields) {
    return true;
  }
}
