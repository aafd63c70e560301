package dev.llmbulkhead.request;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.request.Message.Role;
import dev.llmbulkhead.spi.Checks;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * An immutable description of one call to a model. The bulkhead never sends it: it estimates the
 * call's tokens from it, and compares it with others to deduplicate.
 *
 * {@snippet :
 * LlmRequest request = LlmRequest.builder().user("Summarise this").maxTokens(1024).build();
 * }
 *
 * <h2>Parameters that affect the reservation</h2>
 *
 * <table>
 * <caption>Parameters and their effects</caption>
 * <tr><th>Parameter <th>Effect
 * <tr><td>{@code max_tokens}, {@code max_completion_tokens}, {@code max_output_tokens},
 *     {@code max_new_tokens}, {@code max_tokens_to_sample}, {@code num_predict}
 *     <td>{@code maxTokens}, unless that is set
 * <tr><td>{@code n}, {@code candidate_count}, {@code best_of} <td>{@code choices}, unless that
 *     is set
 * <tr><td>{@code generation_config}, {@code inference_config}, {@code options} <td>Searched
 *     for the names above
 * <tr><td>{@code tool_choice}, {@code thinking} <td>Change the provider's hidden prompt
 * </table>
 *
 * <p>The names in the first three rows may also be in camel case. Where several are given, the
 * largest figure counts.
 *
 * <h2>Limits</h2>
 *
 * <p>Token figures go up to 10^12, and tool results may be nested 32 deep. Past a limit the builder
 * throws {@code IllegalArgumentException}, naming the setting or parameter.
 */
public final class LlmRequest {
  private static final int UNSET = -1;
  private static final List<String> HOSTING_PARAMS =
      List.of("mcp_servers", "web_search_options", "search_parameters", "plugins");

  private final @Nullable String model;
  private final List<Block> system;
  private final List<Message> messages;
  private final List<ToolDefinition> tools;
  private final @Nullable String responseSchema;
  private final long extraInputTokens;
  private final Map<String, @Nullable Object> params;

  // What the builder was told is kept apart from what the parameters imply, so that a copy with
  // other parameters does not inherit the old ones' figures.
  private final long givenMaxTokens;
  private final int givenChoices;
  private final OutputParams implied;
  private final List<StateId> givenReferences;
  private final List<StateId> references;
  private final @Nullable Prefixes givenPrefixes;

  private LlmRequest(Builder builder) {
    model = builder.model;
    system = List.copyOf(builder.system);
    messages = List.copyOf(builder.messages);
    tools = List.copyOf(builder.tools);
    responseSchema = builder.responseSchema;
    extraInputTokens = builder.extraInputTokens;
    params = ParamCopier.copy(builder.params);
    givenMaxTokens = builder.maxTokens;
    givenChoices = builder.choices;
    implied = OutputParams.of(params);
    givenPrefixes = builder.prefixes;
    givenReferences = List.copyOf(builder.references);
    references = References.of(givenReferences, params, system, messages);
  }

  /** Returns a builder of an empty request. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a builder that starts as a copy of this request. */
  public Builder toBuilder() {
    Builder copy = new Builder();
    copy.model = model;
    copy.system = system;
    copy.messages = messages;
    copy.tools = tools;
    copy.responseSchema = responseSchema;
    copy.extraInputTokens = extraInputTokens;
    copy.maxTokens = givenMaxTokens;
    copy.choices = givenChoices;
    copy.references = givenReferences;
    copy.prefixes = givenPrefixes;
    return copy.params(params);
  }

  /** Returns digests of the prompt's beginnings. They are worked out anew each time. */
  public Prefixes prefixes() {
    return givenPrefixes != null ? givenPrefixes : new Prefixes(this);
  }

  /** Returns the model, if the request names one; otherwise the bulkhead's model applies. */
  public Optional<String> model() {
    return Optional.ofNullable(model);
  }

  /** Returns the system content. */
  public List<Block> system() {
    return system;
  }

  /** Returns the conversation, oldest message first. */
  public List<Message> messages() {
    return messages;
  }

  /** Returns the tools that the model may call. */
  public List<ToolDefinition> tools() {
    return tools;
  }

  /** Returns the JSON Schema that the reply must follow, as JSON text. */
  public Optional<String> responseSchema() {
    return Optional.ofNullable(responseSchema);
  }

  /**
   * Returns the most tokens that each choice may generate: the figure given to the builder, else
   * that of a parameter such as {@code max_tokens} or {@code generationConfig.maxOutputTokens}.
   */
  public OptionalLong maxTokens() {
    long tokens = givenMaxTokens != UNSET ? givenMaxTokens : implied.maxTokens();
    return tokens < 0 ? OptionalLong.empty() : OptionalLong.of(tokens);
  }

  /**
   * Returns how many completions are generated: the figure given to the builder, else that of a
   * parameter such as {@code n} or {@code candidateCount}, else 1. At most 1,000,000.
   */
  public int choices() {
    return givenChoices != UNSET ? givenChoices : implied.choices();
  }

  /**
   * Returns what the request names of the provider's state, each once: what was given to the
   * builder, the ids of uploaded media, and the parameters {@code previous_response_id}, {@code
   * conversation}, {@code cachedContent}, {@code container} and a stored {@code prompt}.
   */
  public List<StateId> references() {
    return references;
  }

  /**
   * Says whether the provider may run tools of its own, which add input that no request shows. A
   * {@linkplain ToolDefinition#isHosted tool} or a parameter such as {@code mcp_servers} asks that.
   */
  public boolean hasHostedTools() {
    for (int i = 0; i < tools.size(); i++) {
      if (tools.get(i).isHosted()) {
        return true;
      }
    }
    for (int i = 0; i < HOSTING_PARAMS.size() && !params.isEmpty(); i++) {
      if (params.get(HOSTING_PARAMS.get(i)) != null) {
        return true;
      }
    }
    return false;
  }

  /** Returns the tokens that are added, as given, to any estimate of the input. */
  public long extraInputTokens() {
    return extraInputTokens;
  }

  /**
   * Returns the other parameters, read-only, as they were when the request was built. A record
   * appears as a map of its components. Byte arrays are the request's own: do not change them.
   */
  public Map<String, @Nullable Object> params() {
    return params;
  }

  /** Returns how many {@code char}s the system content, messages, tools and schema hold. */
  public long textLength() {
    long length = Block.textLength(system) + (responseSchema == null ? 0 : responseSchema.length());
    for (int i = 0; i < messages.size(); i++) {
      length += messages.get(i).textLength();
    }
    for (int i = 0; i < tools.size(); i++) {
      length += tools.get(i).textLength();
    }
    return length;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof LlmRequest that
        && Objects.equals(model, that.model)
        && system.equals(that.system)
        && messages.equals(that.messages)
        && tools.equals(that.tools)
        && Objects.equals(responseSchema, that.responseSchema)
        && extraInputTokens == that.extraInputTokens
        && givenMaxTokens == that.givenMaxTokens
        && givenChoices == that.givenChoices
        && references.equals(that.references)
        && ParamCopier.same(params, that.params);
  }

  @Override
  public int hashCode() {
    return Objects.hash(model, system, messages, tools, givenMaxTokens, params.keySet());
  }

  /** Returns the request's shape, without any of its text. */
  @Override
  public String toString() {
    OptionalLong maxTokens = maxTokens();
    return "LlmRequest["
        + (model == null ? "" : "model=" + model + ", ")
        + ("messages=" + messages.size() + ", tools=" + tools.size())
        + (", textLength=" + textLength() + ", params=" + params.size())
        + (maxTokens.isPresent() ? ", maxTokens=" + maxTokens.getAsLong() : "")
        + "]";
  }

  /** Collects a request. Not safe for use by several threads; may build any number of requests. */
  public static final class Builder {
    private @Nullable String model;
    private List<Block> system = List.of();
    private List<Message> messages = List.of();
    private List<ToolDefinition> tools = List.of();
    private List<StateId> references = List.of();
    private @Nullable String responseSchema;
    private long maxTokens = UNSET;
    private int choices = UNSET;
    private long extraInputTokens;
    private @Nullable Map<String, @Nullable Object> params;

    private @Nullable Prefixes prefixes;

    private Builder() {}

    /** Gives the digests of a prompt that this request stands in for, and does not hold. */
    public Builder prefixes(Prefixes prefixes) {
      this.prefixes = Objects.requireNonNull(prefixes, "prefixes");
      return this;
    }

    /** Names the model, in place of the bulkhead's. */
    public Builder model(String model) {
      this.model = Checks.notBlank("model", model);
      return this;
    }

    /** Adds text to the system content. */
    public Builder system(String text) {
      return system(Block.text(text));
    }

    /** Adds a block to the system content. */
    public Builder system(Block block) {
      system = append(system, requireNonNull(block, "block"));
      return this;
    }

    /** Adds a message from the user. */
    public Builder user(String text) {
      return message(Message.of(Role.USER, text));
    }

    /** Adds a message from the user, such as text with an image. */
    public Builder user(Block... blocks) {
      return message(Message.of(Role.USER, blocks));
    }

    /** Adds a message from the model. */
    public Builder assistant(String text) {
      return message(Message.of(Role.ASSISTANT, text));
    }

    /** Adds a message from the model, such as its tool calls. */
    public Builder assistant(Block... blocks) {
      return message(Message.of(Role.ASSISTANT, blocks));
    }

    /** Adds a message. */
    public Builder message(Message message) {
      messages = append(messages, requireNonNull(message, "message"));
      return this;
    }

    /** Adds messages, in order. */
    public Builder messages(List<Message> messages) {
      List.copyOf(messages).forEach(this::message);
      return this;
    }

    /** Adds a tool that the model may call. */
    public Builder tool(ToolDefinition tool) {
      tools = append(tools, requireNonNull(tool, "tool"));
      return this;
    }

    /** Adds state of the provider's that the call uses, such as the response that it continues. */
    public Builder reference(StateId state) {
      references = append(references, requireNonNull(state, "state"));
      return this;
    }

    /** Sets the JSON Schema that the reply must follow, as JSON text. */
    public Builder responseSchema(String schema) {
      responseSchema = requireNonNull(schema, "schema");
      return this;
    }

    /** Sets the most tokens that each choice may generate, reasoning included. */
    public Builder maxTokens(long tokens) {
      maxTokens = Checks.tokens("maxTokens", tokens);
      return this;
    }

    /** Sets how many completions are generated, from 1 to 1,000,000. */
    public Builder choices(int count) {
      if (count < 1 || count > OutputParams.MAX_CHOICES) {
        throw Checks.invalid("choices", count, "from 1 to " + OutputParams.MAX_CHOICES);
      }
      choices = count;
      return this;
    }

    /** Sets tokens to add to the estimate, for input that the request does not show. */
    public Builder extraInputTokens(long tokens) {
      extraInputTokens = Checks.tokens("extraInputTokens", tokens);
      return this;
    }

    /**
     * Sets any other parameter, such as {@code temperature}.
     *
     * <p>Null, strings, booleans, the JDK's numbers, enums, byte arrays, and lists, string-keyed
     * maps and records of these are copied by {@link #build}. Any other value is kept as it is, and
     * a request that holds one is never deduplicated by the default key.
     *
     * <p>On the module path, a record whose package is neither exported nor open to {@code
     * dev.llmbulkhead} counts as such a value.
     */
    public Builder param(String name, @Nullable Object value) {
      requireNonNull(name, "name");
      if (params == null) {
        params = new LinkedHashMap<>();
      }
      params.put(name, value);
      return this;
    }

    /** Sets each of these {@linkplain #param parameters}. */
    public Builder params(Map<String, ? extends @Nullable Object> params) {
      params.forEach(this::param);
      return this;
    }

    /**
     * Returns the request.
     *
     * @throws IllegalArgumentException if a parameter contains itself or is nested more than 200
     *     deep, or the parameters hold more than 2,000,000 values
     */
    public LlmRequest build() {
      return new LlmRequest(this);
    }

    /** Most lists stay at one element or none; kept immutable, those need no copy when built. */
    private static <T> List<T> append(List<T> list, T element) {
      if (list.isEmpty()) {
        return List.of(element);
      }
      List<T> growing = list instanceof ArrayList ? list : new ArrayList<>(list);
      growing.add(element);
      return growing;
    }
  }
}
