package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.List;

/** OpenAI's Embeddings, and Ollama's own, which differ only in where the usage is. */
public final class OpenAiEmbeddings implements Dialect {
  private static final Selection REPLY =
      Selection.of(List.of("model", "usage", "prompt_eval_count", "error"), List.of());

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    OpenAi.rawInput(body, body.keyOr("input", "prompt"), request);
  }

  @Override
  public boolean streams(JsonObject body) {
    return false;
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void read(Skim reply, Progress progress) {
    progress.origins().model(reply.fields(), "model");
    OpenAi.usage(reply.fields().object("usage"), progress);
    progress.usage(reply.fields().count("prompt_eval_count"), 0, 0, 0, 0);
    progress.error(reply.fields().get("error"));
  }
}
