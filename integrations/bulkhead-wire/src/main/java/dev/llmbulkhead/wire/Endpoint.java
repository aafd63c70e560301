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
 *
 * <h2>Paths</h2>
 *
 * <p>Only a POST runs a model. The end of the path decides, so any prefix works. For another path,
 * use {@code Endpoint.of(WireFormat)}.
 *
 * <table>
 * <caption>The format of each path</caption>
 * <tr><th>{@code WireFormat} <th>Path ends with <th>Also served by
 * <tr><td>{@code OPENAI_CHAT} <td>{@code /chat/completions}, {@code /completions} <td>Azure,
 *     vLLM, Ollama, Groq, OpenRouter, DeepSeek, Mistral (also on Vertex AI), Gemini
 * <tr><td>{@code OPENAI_RESPONSES} <td>{@code /responses}, {@code /responses/compact}
 *     <td>Azure, Bedrock
 * <tr><td>{@code OPENAI_EMBEDDINGS} <td>{@code /embeddings}, {@code /api/embed} <td>Azure,
 *     Ollama
 * <tr><td>{@code ANTHROPIC_MESSAGES} <td>{@code /v1/messages} <td>Vertex AI
 *     ({@code :rawPredict}, {@code :streamRawPredict}), Bedrock ({@code /invoke},
 *     {@code /invoke-with-response-stream})
 * <tr><td>{@code GEMINI} <td>{@code :generateContent}, {@code :streamGenerateContent}
 *     <td>Vertex AI
 * <tr><td>{@code BEDROCK_CONVERSE} <td>{@code /model/{id}/converse}, {@code /converse-stream}
 *     <td>
 * <tr><td>{@code OLLAMA} <td>{@code /api/chat}, {@code /api/generate} <td>
 * <tr><td>{@code OTHER} <td>{@code /completion}, {@code /infill}, {@code /generate_stream};
 *     {@code /generate} and {@code /chat} at the root or after a version <td>llama.cpp, Text
 *     Generation Inference, Cohere; any other model on Bedrock's {@code /invoke} or Vertex
 *     AI's {@code :rawPredict}
 * <tr><td>{@code OTHER_EMBEDDINGS} <td>{@code :embedContent}, {@code :batchEmbedContents},
 *     {@code /embedding}, {@code /rerank}; {@code /embed} at the root <td>The same, for a
 *     model with {@code embed} or {@code rerank} in its name; Vertex AI's {@code :predict}
 * </table>
 *
 * <p>A model or Azure deployment in the path wins over the body's {@code model}. Token counts,
 * stored responses and batch jobs have no endpoint. Nor do Gemini's Interactions API, or images and
 * speech outside Bedrock. The two {@code OTHER} formats are read by the names that such models use
 * for the prompt, the cap and the usage. Bedrock's own token counts cover any model.
 *
 * <h2>Bodies</h2>
 *
 * <p>The prompt, tools, media and response schema become the parts of the {@code LlmRequest}. The
 * rest of the body stays in its parameters. White space and the order of keys do not count towards
 * the dedup key. Do not deduplicate a call that streams.
 *
 * <ul>
 *   <li>Base64, signatures and encrypted content are never weighed as text. A deferred tool counts
 *       once the conversation has loaded it.
 *   <li>Embeddings reserve no output, and token ids count one each.
 * </ul>
 *
 * <p>A body that is nested more than 10,000 deep cannot be read. A body may have any size. About 1
 * MB of its text, 50,000 names and values and 128 levels are kept; the model, the cap and {@code
 * stream} are found wherever they stand. The rest counts towards the dedup key. Its text is
 * estimated at four bytes a token. Long media keeps its header and its whole length, and a PDF's
 * pages are counted as it goes by.
 *
 * <p>An estimate cannot see input that the provider holds or fetches: earlier responses, cached
 * content, uploaded files, the results of hosted tools. The hold grows when the reply states the
 * real figure.
 */
public final class Endpoint {
  /** More than any provider takes, 128 MiB: a bound for a gateway that holds bodies in memory. */
  public static final int MAX_BODY_BYTES = 128 << 20;

  private static final int BYTES_PER_TOKEN = 4;
  private static final int MAX_MODEL_CHARS = 2048;

  private final WireFormat format;
  private final Dialect usualDialect;
  private final Provider provider;
  private final @Nullable String model;
  private final boolean alwaysStreams;

  Endpoint(WireFormat format, Provider provider, @Nullable String model, boolean alwaysStreams) {
    this(format, format.dialect(), provider, model, alwaysStreams);
  }

  Endpoint(
      WireFormat format,
      Dialect usualDialect,
      Provider provider,
      @Nullable String model,
      boolean alwaysStreams) {
    this.usualDialect = usualDialect;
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
    return new WireRequest(this, usualDialect, request, alwaysStreams, false);
  }

  WireRequest describe(BoundedTree body) {
    JsonObject json = body.root();
    Dialect dialect = usualDialect.forBody(json);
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
