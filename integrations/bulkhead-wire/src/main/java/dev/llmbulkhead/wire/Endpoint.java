package dev.llmbulkhead.wire;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.dialect.Dialect;
import dev.llmbulkhead.wire.feedback.Provider;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.JsonText;
import java.net.URI;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A place where a provider runs a model, and the reader of the requests that go there. Immutable.
 *
 * {@snippet :
 * Endpoint endpoint = Endpoint.of("POST", uri).orElseThrow();
 * WireRequest call = endpoint.readOrEstimate(body);
 * // admit call.request(), send the body, and then:
 * ReplyReader reply = call.readReply(status, headers);
 * }
 */
public final class Endpoint {
  /** The largest body that is read: 128 MiB, which is more than any provider takes. */
  public static final int MAX_BODY_BYTES = 128 << 20;

  private static final int BYTES_PER_TOKEN = 4;
  private static final int MAX_MODEL_CHARS = 2048;

  private final WireFormat format;
  private final Provider provider;
  private final @Nullable String model;
  private final boolean alwaysStreams;

  Endpoint(WireFormat format, Provider provider, @Nullable String model, boolean alwaysStreams) {
    this.format = format;
    this.provider = provider;
    this.model = model != null && isModelName(model) ? model : null;
    this.alwaysStreams = alwaysStreams;
  }

  /**
   * Returns the endpoint that an HTTP request goes to, or nothing if the request runs no model, as
   * when it counts tokens or fetches a stored reply. The URI may be a path alone.
   */
  public static Optional<Endpoint> of(String method, URI uri) {
    String path = uri.getPath();
    if (!method.equalsIgnoreCase("POST") || path == null) {
      return Optional.empty();
    }
    String host = requireNonNullElse(uri.getHost(), "");
    return Optional.ofNullable(Routes.find(host, path.startsWith("/") ? path : "/" + path));
  }

  /**
   * Returns an endpoint of a known format, for a path that {@link #of(String, URI)} cannot tell.
   */
  public static Endpoint of(WireFormat format) {
    return new Endpoint(format, format.usualProvider(), null, false);
  }

  /** Returns the format of its requests and replies. */
  public WireFormat format() {
    return format;
  }

  /** Returns the model, or Azure deployment, that the path names. It wins over the body's. */
  public Optional<String> model() {
    return Optional.ofNullable(model);
  }

  /**
   * Reads a request's JSON body. Every field counts towards the dedup key, known or not; the URL
   * and the credentials do not, so put those in the dedup scope.
   *
   * @throws UnreadableBodyException if the body is not a JSON object, is larger than {@link
   *     #MAX_BODY_BYTES}, is nested more than 128 deep, or has more than 4,000,000 names and values
   */
  public WireRequest read(byte[] body) {
    if (body.length > MAX_BODY_BYTES) {
      throw unreadable("is " + body.length + " bytes, but must be at most " + MAX_BODY_BYTES);
    }
    JsonObject json;
    try {
      json = JsonText.read(body);
    } catch (IllegalArgumentException e) {
      throw unreadable(requireNonNull(e.getMessage()));
    }
    Dialect dialect = format.dialect();
    LlmRequest.Builder request = builder(json.text("model"));
    try {
      dialect.movePrompt(json, request);
      boolean streams = alwaysStreams || dialect.streams(json);
      return new WireRequest(this, request.params(json).build(), streams, true);
    } catch (IllegalArgumentException e) {
      throw unreadable("cannot be described: " + e.getMessage());
    }
  }

  /** Like {@link #read}, but a body that cannot be read is {@linkplain #estimate estimated}. */
  public WireRequest readOrEstimate(byte[] body) {
    try {
      return read(body);
    } catch (UnreadableBodyException e) {
      return estimate(body.length);
    }
  }

  /**
   * Describes a request by its size alone, at four bytes a token. The default key never
   * deduplicates it.
   *
   * @param bodyBytes the body's length; a negative one, for "unknown", counts as 0
   */
  public WireRequest estimate(long bodyBytes) {
    long tokens = Math.clamp(Math.ceilDiv(bodyBytes, BYTES_PER_TOKEN), 0, JsonObject.MAX_COUNT);
    // A parameter that cannot be keyed keeps bodies of one size from passing for each other.
    LlmRequest.Builder request = builder("").extraInputTokens(tokens).param("unread", new Object());
    if (format == WireFormat.OPENAI_EMBEDDINGS) {
      request.maxTokens(0);
    }
    return new WireRequest(this, request.build(), alwaysStreams, false);
  }

  Provider provider() {
    return provider;
  }

  private LlmRequest.Builder builder(String modelInBody) {
    String name = requireNonNullElse(model, modelInBody);
    return isModelName(name) ? LlmRequest.builder().model(name) : LlmRequest.builder();
  }

  private static boolean isModelName(String name) {
    return name.length() <= MAX_MODEL_CHARS && !name.isBlank();
  }

  private UnreadableBodyException unreadable(String fault) {
    return new UnreadableBodyException("the " + format + " request body " + fault);
  }

  @Override
  public String toString() {
    return "Endpoint[" + format + (model == null ? "" : ", model=" + model) + "]";
  }
}
