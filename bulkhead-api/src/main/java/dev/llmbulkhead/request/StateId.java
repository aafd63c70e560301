package dev.llmbulkhead.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.spi.Checks;
import java.util.UUID;

/**
 * Names something that a provider keeps between calls, such as an earlier response or an uploaded
 * file. A request {@linkplain LlmRequest#references() refers} to it, and a reply {@linkplain
 * dev.llmbulkhead.quota.Feedback.Served creates} it.
 *
 * @param kind what it is
 * @param id the provider's id, compared exactly
 */
public record StateId(Kind kind, String id) {
  /** A ciphertext differs from all others by here, and a long one may have lost its tail. */
  private static final int ENCRYPTED_HEAD = 256;

  /** Checks that the id is not blank. */
  public StateId {
    requireNonNull(kind, "kind");
    Checks.notBlank("id", id);
  }

  /** Returns the id of a response, as in {@code previous_response_id}. */
  public static StateId response(String id) {
    return new StateId(Kind.RESPONSE, id);
  }

  /** Returns the id of encrypted reasoning: a digest of it. */
  public static StateId ofEncrypted(String content) {
    String head = content.substring(0, Math.min(content.length(), ENCRYPTED_HEAD));
    return new StateId(Kind.ENCRYPTED, UUID.nameUUIDFromBytes(head.getBytes(UTF_8)).toString());
  }

  /** Returns the kind alone, since an id may give access to what it names. */
  @Override
  public String toString() {
    return "StateId[" + kind + "]";
  }

  /** What a provider keeps. */
  public enum Kind {
    /** A response, with all that led to it. */
    RESPONSE,
    /** A conversation, to which each call adds. */
    CONVERSATION,
    /** One item of a response, such as its reasoning, that the request does not hold. */
    ITEM,
    /** An item that the request holds encrypted, for only its maker to read. */
    ENCRYPTED,
    /** An uploaded file that the model reads. */
    FILE,
    /** A prompt that was stored beforehand, such as Gemini's cached content. */
    PROMPT,
    /** What only a hosted tool reads: a container, a file in it, or a vector store. */
    TOOL_STATE
  }
}
