package dev.llmbulkhead.simulator;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How the provider is to answer a call. It is immutable: each method returns a changed copy.
 *
 * <p>A chunk is one streamed event that carries one output token.
 */
public final class Reply {
  /** A point in a reply that is never reached. Other points count the chunks sent before them. */
  static final int NEVER = Integer.MAX_VALUE;

  /** The point before the status line. */
  static final int BEFORE_HEADERS = -1;

  /** The point after a stream's headers. */
  static final int BEFORE_EVENTS = -2;

  int status = 200;
  Map<String, String> headers = new LinkedHashMap<>();
  @Nullable String body;
  @Nullable String text;
  @Nullable Integer outputTokens;
  int holdAt = NEVER;
  int dropAt = NEVER;
  boolean failsAtOnce;

  private Reply() {}

  /** Answers as the model would, subject to the provider's capacity and quota. */
  public static Reply normal() {
    return new Reply();
  }

  /** Answers with this status, and an error body in the protocol of the call. */
  public static Reply status(int status) {
    return normal().with(reply -> reply.status = status);
  }

  /** Reads the request, then closes the connection without a byte of reply. */
  public static Reply dropped() {
    return normal().with(reply -> reply.dropAt = BEFORE_HEADERS);
  }

  /** Answers a stream with status 200, and an error as its only event. */
  public static Reply errorEvent() {
    return normal().with(reply -> reply.failsAtOnce = true);
  }

  /** Sends the headers of a stream, then closes the connection. */
  public static Reply droppedBeforeEvents() {
    return normal().with(reply -> reply.dropAt = BEFORE_EVENTS);
  }

  /** Adds a header, or replaces one that the provider would send. */
  public Reply header(String name, String value) {
    return with(reply -> reply.headers.put(name.toLowerCase(Locale.ROOT), value));
  }

  /** Sends exactly this body, in one piece and at any path, in place of an answer. */
  public Reply body(String body) {
    return with(reply -> reply.body = body);
  }

  /** Makes the model say this. Each word is one token. */
  public Reply text(String text) {
    return with(reply -> reply.text = text);
  }

  /** Makes the model say this many tokens, or as many as the request's cap allows. */
  public Reply outputTokens(int tokens) {
    return with(reply -> reply.outputTokens = tokens);
  }

  /** Sends nothing, not even headers, until {@link ReceivedCall#release}. */
  public Reply held() {
    return heldAfterChunks(BEFORE_HEADERS);
  }

  /** Pauses a stream after this many chunks, or a plain body after half of it, until released. */
  public Reply heldAfterChunks(int chunks) {
    return with(reply -> reply.holdAt = chunks);
  }

  /** Closes the connection after this many chunks of a stream, or half of a plain body. */
  public Reply droppedAfterChunks(int chunks) {
    return with(reply -> reply.dropAt = chunks);
  }

  private Reply with(Consumer<Reply> change) {
    var copy = new Reply();
    copy.status = status;
    copy.headers = new LinkedHashMap<>(headers);
    copy.body = body;
    copy.text = text;
    copy.outputTokens = outputTokens;
    copy.holdAt = holdAt;
    copy.dropAt = dropAt;
    copy.failsAtOnce = failsAtOnce;
    change.accept(copy);
    return copy;
  }
}
