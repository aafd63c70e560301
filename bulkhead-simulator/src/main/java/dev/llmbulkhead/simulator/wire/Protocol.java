package dev.llmbulkhead.simulator.wire;

import java.util.Optional;

/** How an endpoint spells an answer or an error. */
public sealed interface Protocol {
  /** An endpoint that generates output, and can stream it as server-sent events. */
  sealed interface Generating extends Protocol permits OpenAiChat, AnthropicMessages {
    /** Returns the events before the first piece. */
    String opening(Answer answer);

    /** Returns the event for one piece. */
    String delta(Answer answer, String piece);

    /** Returns the events after the last piece. */
    String closing(Answer answer);
  }

  /** An endpoint that only reads its input. */
  sealed interface Reading extends Protocol permits OpenAiEmbeddings {}

  /** Finds the endpoint by the end of its path, since compatible servers vary the prefix. */
  static Optional<Protocol> at(String path) {
    return Optional.ofNullable(
        switch (path.substring(path.lastIndexOf('/') + 1)) {
          case "completions" -> new OpenAiChat();
          case "messages" -> new AnthropicMessages();
          case "embeddings" -> new OpenAiEmbeddings();
          default -> null;
        });
  }

  /** Returns the body of a reply that is not streamed. */
  String whole(Answer answer);

  /** Returns the body that goes with an error status. */
  String error(int status, String message);
}
