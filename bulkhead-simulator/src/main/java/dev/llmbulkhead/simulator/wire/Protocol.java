package dev.llmbulkhead.simulator.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;
import tools.jackson.databind.JsonNode;

/** How an endpoint spells an answer or an error. */
public sealed interface Protocol {
  /** An endpoint that generates output, and can stream it. */
  sealed interface Generating extends Protocol
      permits OpenAiChat, AnthropicMessages, BedrockConverse, GeminiContent {
    /** Returns the events before the first piece. */
    String opening(Answer answer);

    /** Returns the event for one piece. */
    String delta(Answer answer, String piece);

    /** Returns the events after the last piece. */
    String closing(Answer answer);

    /** Returns the event for a fault of the server. */
    default String errorEvent(String message) {
      return "data: " + error(500, message) + "\n\n";
    }

    /** Returns the media type of a stream. */
    default String streamType() {
      return "text/event-stream; charset=utf-8";
    }

    /** Returns events as they are sent. */
    default byte[] encode(String events) {
      return events.getBytes(UTF_8);
    }
  }

  /** An endpoint that only reads its input. */
  sealed interface Reading extends Protocol permits OpenAiEmbeddings {}

  /** Finds the endpoint by the end of its path, since compatible servers vary the prefix. */
  static Optional<Protocol> at(String path) {
    return Optional.ofNullable(
        switch (path.substring(Math.max(path.lastIndexOf('/'), path.lastIndexOf(':')) + 1)) {
          case "completions" -> new OpenAiChat();
          case "messages" -> new AnthropicMessages();
          case "embeddings" -> new OpenAiEmbeddings();
          case "converse" -> new BedrockConverse(false);
          case "converse-stream" -> new BedrockConverse(true);
          case "generateContent" -> new GeminiContent(false);
          case "streamGenerateContent" -> new GeminiContent(true);
          default -> null;
        });
  }

  /** Reads a request's body. */
  default Prompt read(JsonNode body) {
    return new Prompt(body);
  }

  /** Returns the body of a reply that is not streamed. */
  String whole(Answer answer);

  /** Returns the body that goes with an error status. */
  String error(int status, String message);
}
