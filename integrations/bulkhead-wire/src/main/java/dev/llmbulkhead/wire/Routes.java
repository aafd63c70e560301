package dev.llmbulkhead.wire;

import dev.llmbulkhead.wire.feedback.Provider;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells endpoints by the end of their path, since the same API sits under many prefixes. */
final class Routes {
  private static final Map<String, WireFormat> BY_ENDING =
      Map.of(
          "/completions", WireFormat.OPENAI_CHAT,
          "/responses", WireFormat.OPENAI_RESPONSES,
          "/responses/compact", WireFormat.OPENAI_RESPONSES,
          "/embeddings", WireFormat.OPENAI_EMBEDDINGS,
          "/api/embed", WireFormat.OPENAI_EMBEDDINGS,
          "/v1/messages", WireFormat.ANTHROPIC_MESSAGES,
          "/api/chat", WireFormat.OLLAMA,
          "/api/generate", WireFormat.OLLAMA);

  private static final Pattern AZURE = Pattern.compile("/openai/deployments/([^/]+)/");
  private static final Pattern GOOGLE =
      Pattern.compile(
          "/([^/]+):(generateContent|streamGenerateContent|rawPredict|streamRawPredict)$");

  /** Once decoded, the ARN of a model has slashes of its own. */
  private static final Pattern BEDROCK =
      Pattern.compile(
          "/model/(.{1,2048})/(converse|converse-stream|invoke|invoke-with-response-stream)$");

  private Routes() {}

  /** Returns the endpoint at a decoded path, or null if a call there generates nothing. */
  static @Nullable Endpoint find(String host, String fullPath) {
    String path = fullPath.endsWith("/") ? fullPath.substring(0, fullPath.length() - 1) : fullPath;
    for (Map.Entry<String, WireFormat> route : BY_ENDING.entrySet()) {
      if (path.endsWith(route.getKey())) {
        WireFormat format = route.getValue();
        Matcher azure = AZURE.matcher(path);
        return azure.find()
            ? new Endpoint(format, Provider.AZURE, azure.group(1), false)
            : new Endpoint(format, Provider.ofHost(host, format.usualProvider()), null, false);
      }
    }
    Matcher google = GOOGLE.matcher(path);
    if (google.find()) {
      return google(path, google.group(1), google.group(2));
    }
    Matcher bedrock = BEDROCK.matcher(path);
    return bedrock.find() ? bedrock(bedrock.group(1), bedrock.group(2)) : null;
  }

  private static @Nullable Endpoint google(String path, String model, String verb) {
    boolean streams = verb.startsWith("stream");
    if (verb.endsWith("Content")) {
      return new Endpoint(WireFormat.GEMINI, Provider.GEMINI, model, streams);
    }
    return path.contains("/publishers/anthropic/") && !model.equals("count-tokens")
        ? new Endpoint(WireFormat.ANTHROPIC_MESSAGES, Provider.ANTHROPIC, model, streams)
        : null;
  }

  private static @Nullable Endpoint bedrock(String model, String verb) {
    boolean streams = verb.endsWith("stream");
    if (verb.startsWith("converse")) {
      return new Endpoint(WireFormat.BEDROCK_CONVERSE, Provider.BEDROCK, model, streams);
    }
    return model.contains("anthropic.")
        ? new Endpoint(WireFormat.ANTHROPIC_MESSAGES, Provider.BEDROCK, model, streams)
        : null;
  }
}
