package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A model's own format, read by the names that such formats use: Bedrock's InvokeModel, llama.cpp,
 * Text Generation Inference, Cohere, and Google's embeddings.
 */
public final class AnyModel implements Dialect {
  private static final List<String> PROMPTS =
      words(
          "system preamble chat_history message prompt input inputs inputText input_prefix"
              + " input_suffix input_extra text texts query documents content instances requests");

  /** The caps that a request's parameters do not give by themselves. */
  private static final List<String> CAPS =
      words("max_gen_len n_predict maxTokenCount max_new_tokens maxOutputTokens");

  private static final List<String> SETTINGS = words("textGenerationConfig parameters");

  /** Bedrock adds these to the last event of any model's stream. */
  private static final String METRICS = "amazon-bedrock-invocationMetrics";

  /** Marks an event of Text Generation Inference. The last one also repeats the whole text. */
  private static final String ONE_TOKEN = "token.id";

  private static final List<String> INPUT_COUNTS =
      words(
          "tokens_evaluated prompt_token_count inputTextTokenCount usageMetadata.promptTokenCount"
              + " meta.billed_units.input_tokens");
  private static final List<String> OUTPUT_COUNTS =
      words(
          "tokens_predicted generation_token_count results.tokenCount totalOutputTextTokenCount"
              + " details.generated_tokens meta.billed_units.output_tokens");
  private static final List<String> USAGES = words("usage metadata.usage delta.usage");

  private static final Selection REPLY =
      Selection.of(
          Stream.of(
                  List.of(METRICS, "bytes", "error", "event_type", ONE_TOKEN),
                  USAGES,
                  INPUT_COUNTS,
                  OUTPUT_COUNTS)
              .flatMap(List::stream)
              .toList(),
          words(
              "content generation outputText text token.text delta.text outputs.text"
                  + " contentBlockDelta.delta.text choices.delta.content"
                  + " delta.message.content.text message.content.text output.message.content.text"
                  + " choices.text choices.message.content results.outputText generations.text"
                  + " generated_text"));

  @Override
  public Dialect forBody(JsonObject body) {
    return body.has("anthropic_version") ? new AnthropicMessages() : this;
  }

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    // Nova's own format is that of Converse.
    if (body.has("schemaVersion") || body.has("inferenceConfig") || body.has("toolConfig")) {
      new BedrockConverse().movePrompt(body, request);
      return;
    }
    OpenAiChat.moveConversation(body, request);
    PROMPTS.stream().filter(body::has).forEach(key -> OpenAi.rawInput(body, key, request));
    Stream.concat(Stream.of(body), SETTINGS.stream().map(body::object))
        .mapToLong(settings -> largest(settings, CAPS))
        .filter(cap -> cap > 0)
        .max()
        .ifPresent(request::maxTokens);
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void readHeaders(Map<String, ? extends List<String>> headers, Progress progress) {
    var counts = new JsonObject();
    headers.forEach(
        (name, values) -> {
          String prefix = "x-amzn-bedrock-";
          if (name != null
              && name.regionMatches(true, 0, prefix, 0, prefix.length())
              && !values.isEmpty()) {
            counts.put(name.substring(prefix.length()).toLowerCase(Locale.ROOT), values.getFirst());
          }
        });
    long read = counts.count("cache-read-input-token-count");
    long write = counts.count("cache-write-input-token-count");
    long input = counts.count("input-token-count") + read + write;
    if (input > 0) {
      progress.usage(input, counts.count("output-token-count"), read, write, 0);
      progress.coversAllText();
    }
  }

  @Override
  public void read(Skim reply, Progress progress) {
    JsonObject fields = reply.fields();
    progress.text(fields.has(ONE_TOKEN) ? 1 : reply.textTokens());
    progress.usage(largest(fields, INPUT_COUNTS), largest(fields, OUTPUT_COUNTS), 0, 0, 0);
    for (String key : USAGES) {
      JsonObject usage = fields.object(key).objectOrSelf("tokens");
      OpenAi.usage(usage, progress);
      BedrockConverse.usage(usage, progress);
    }
    BedrockConverse.usage(fields.object(METRICS), progress);
    progress.error(fields.get("error"));
    // These formats share no mark of the end, so the end of the body is all there is.
    progress.mayEnd();
  }

  /** Cohere streams one bare object a line. */
  @Override
  public boolean isWholeReply(JsonObject fields) {
    return !fields.has("event_type");
  }

  private static long largest(JsonObject object, List<String> keys) {
    return keys.stream().mapToLong(object::count).max().orElse(0);
  }

  private static List<String> words(String text) {
    return List.of(text.split(" "));
  }
}
