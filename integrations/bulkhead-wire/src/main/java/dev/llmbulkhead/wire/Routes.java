package dev.llmbulkhead.wire;

import dev.llmbulkhead.wire.dialect.Gemini;
import dev.llmbulkhead.wire.feedback.Provider;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells endpoints by the end of their path, since the same API sits under many prefixes. */
final class Routes {
  private static final Pattern AZURE = Pattern.compile("/openai/deployments/([^/]+)/");
  private static final Pattern GOOGLE = Pattern.compile("/([^/]+):(\\w+)$");

  /** Once decoded, the ARN of a model has slashes of its own. */
  private static final Pattern BEDROCK =
      Pattern.compile(
          "/model/(.{1,2048})/(converse|converse-stream|invoke|invoke-with-response-stream)$");

  /** Words that any service might end a path with count only where they are the whole of it. */
  private static final Pattern AT_THE_ROOT = Pattern.compile("(?:/v\\d+)?/\\w+");

  private Routes() {}

  /** Returns the endpoint at a decoded path, or null if a call there runs no model. */
  static @Nullable Endpoint find(String host, String fullPath) {
    String path = fullPath.endsWith("/") ? fullPath.substring(0, fullPath.length() - 1) : fullPath;
    String last = path.substring(path.lastIndexOf('/') + 1);
    WireFormat format = formatAt(path, last);
    if (format != null) {
      Matcher azure = path.contains("/deployments/") ? AZURE.matcher(path) : null;
      boolean streams = last.equals("generate_stream");
      return azure != null && azure.find()
          ? new Endpoint(format, Provider.AZURE, azure.group(1), streams)
          : new Endpoint(format, Provider.ofHost(host, format.usualProvider()), null, streams);
    }
    Matcher google = GOOGLE.matcher(path);
    if (google.find()) {
      return google(path, google.group(1), google.group(2));
    }
    Matcher bedrock = BEDROCK.matcher(path);
    return bedrock.find() ? bedrock(bedrock.group(1), bedrock.group(2)) : null;
  }

  private static @Nullable WireFormat formatAt(String path, String last) {
    return switch (last) {
      case "completions" -> WireFormat.OPENAI_CHAT;
      case "responses" -> WireFormat.OPENAI_RESPONSES;
      case "compact" -> path.endsWith("/responses/compact") ? WireFormat.OPENAI_RESPONSES : null;
      case "embeddings" -> WireFormat.OPENAI_EMBEDDINGS;
      case "messages" -> path.endsWith("/v1/messages") ? WireFormat.ANTHROPIC_MESSAGES : null;
      case "completion", "infill", "generate_stream" -> WireFormat.OTHER;
      case "embedding", "rerank", "reranking" -> WireFormat.OTHER_EMBEDDINGS;
      case "chat", "generate" -> ollamaOrAtTheRoot(path, last, WireFormat.OLLAMA, WireFormat.OTHER);
      case "embed" ->
          ollamaOrAtTheRoot(path, last, WireFormat.OPENAI_EMBEDDINGS, WireFormat.OTHER_EMBEDDINGS);
      default -> null;
    };
  }

  private static @Nullable WireFormat ollamaOrAtTheRoot(
      String path, String last, WireFormat ollamas, WireFormat other) {
    if (path.endsWith("/api/" + last)) {
      return ollamas;
    }
    return AT_THE_ROOT.matcher(path).matches() ? other : null;
  }

  private static @Nullable Endpoint google(String path, String model, String verb) {
    WireFormat format =
        switch (verb) {
          case "generateContent", "streamGenerateContent" -> WireFormat.GEMINI;
          case "embedContent", "batchEmbedContents" -> WireFormat.OTHER_EMBEDDINGS;
          case "predict" -> embeds(model) ? WireFormat.OTHER_EMBEDDINGS : null;
          case "rawPredict", "streamRawPredict" -> partnersFormat(path, model);
          default -> null;
        };
    if (format == null) {
      return null;
    }
    boolean claude = format == WireFormat.ANTHROPIC_MESSAGES;
    boolean onVertex = format == WireFormat.GEMINI && path.contains("/publishers/");
    return new Endpoint(
        format,
        onVertex ? new Gemini(false) : format.dialect(),
        claude ? Provider.ANTHROPIC : Provider.GEMINI,
        model,
        verb.startsWith("stream"));
  }

  private static @Nullable WireFormat partnersFormat(String path, String model) {
    if (path.contains("/publishers/anthropic/")) {
      return model.equals("count-tokens") ? null : WireFormat.ANTHROPIC_MESSAGES;
    }
    return path.contains("/publishers/mistralai/") ? WireFormat.OPENAI_CHAT : ownFormat(model);
  }

  private static Endpoint bedrock(String model, String verb) {
    WireFormat format =
        verb.startsWith("converse")
            ? WireFormat.BEDROCK_CONVERSE
            : model.contains("anthropic.") ? WireFormat.ANTHROPIC_MESSAGES : ownFormat(model);
    return new Endpoint(format, Provider.BEDROCK, model, verb.endsWith("stream"));
  }

  private static WireFormat ownFormat(String model) {
    return embeds(model) ? WireFormat.OTHER_EMBEDDINGS : WireFormat.OTHER;
  }

  private static boolean embeds(String model) {
    return model.contains("embed") || model.contains("rerank");
  }
}
