package dev.llmbulkhead.wire;

import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.dialect.Dialect;
import dev.llmbulkhead.wire.feedback.Provider;
import dev.llmbulkhead.wire.json.BoundedTree;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Omissions;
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
  /** More than any provider takes, 128 MiB: a bound for a gateway that holds bodies in memory. */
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
   * @throws UnreadableBodyException if the body is not one JSON object
   */
  public WireRequest read(byte[] body) {
    return readerOf(body).finishStrictly();
  }

  /** Like {@link #read}, but a body that cannot be read is {@linkplain #estimate estimated}. */
  public WireRequest readOrEstimate(byte[] body) {
    return readerOf(body).finish();
  }

  /**
   * Starts to read a body that is not in memory as a whole.
   *
   * @param bodyBytes the body's length, or a negative one if it is not known
   */
  public RequestReader newReader(long bodyBytes) {
    return new RequestReader(this, bodyBytes);
  }

  /**
   * Describes a request by its size alone, at four bytes a token. The default key never
   * deduplicates it.
   *
   * @param bodyBytes the body's length; a negative one, for "unknown", counts as 0
   */
  public WireRequest estimate(long bodyBytes) {
    return estimate(bodyBytes, "");
  }

  WireRequest estimate(long bodyBytes, String modelInBody) {
    long tokens = Math.clamp(Math.ceilDiv(bodyBytes, BYTES_PER_TOKEN), 0, JsonObject.MAX_COUNT);
    LlmRequest request = WireRequest.unkeyed(builder(modelInBody)).extraInputTokens(tokens).build();
    return new WireRequest(this, format.dialect(), request, alwaysStreams, false);
  }

  WireRequest describe(BoundedTree body) {
    JsonObject json = body.root();
    Dialect dialect = format.dialect().forBody(json);
    LlmRequest.Builder builder = builder(json.text("model"));
    try {
      dialect.movePrompt(json, builder);
      LlmRequest kept = builder.params(json).build();
      LlmRequest request = body.omissions().map(rest -> with(kept, rest)).orElse(kept);
      return new WireRequest(this, dialect, request, alwaysStreams || dialect.streams(json), true);
    } catch (IllegalArgumentException e) {
      throw unreadable("cannot be described: " + e.getMessage());
    }
  }

  private static LlmRequest with(LlmRequest kept, Omissions rest) {
    return kept.toBuilder()
        .extraInputTokens(Math.min(kept.extraInputTokens() + rest.tokens(), JsonObject.MAX_COUNT))
        .param("llm-bulkhead-omitted", rest.digest())
        .build();
  }

  private RequestReader readerOf(byte[] body) {
    RequestReader reader = newReader(body.length);
    reader.write(body);
    return reader;
  }

  Provider provider() {
    return provider;
  }

  private LlmRequest.Builder builder(String modelInBody) {
    String name = requireNonNullElse(model, modelInBody);
    LlmRequest.Builder request =
        format.generates() ? LlmRequest.builder() : LlmRequest.builder().maxTokens(0);
    return isModelName(name) ? request.model(name) : request;
  }

  private static boolean isModelName(String name) {
    return name.length() <= MAX_MODEL_CHARS && !name.isBlank();
  }

  UnreadableBodyException unreadable(String fault) {
    return new UnreadableBodyException("the " + format + " request body " + fault);
  }

  @Override
  public String toString() {
    return "Endpoint[" + format + (model == null ? "" : ", model=" + model) + "]";
  }
}
