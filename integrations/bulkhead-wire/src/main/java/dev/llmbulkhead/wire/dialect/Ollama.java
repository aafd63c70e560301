package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.wire.json.JsonObject;
import dev.llmbulkhead.wire.json.Selection;
import dev.llmbulkhead.wire.json.Skim;
import java.util.ArrayList;
import java.util.List;

/** Ollama's own chat and generate, which stream one object a line unless told not to. */
public final class Ollama implements Dialect {
  private static final Selection REPLY =
      Selection.of(
          List.of("model", "done", "prompt_eval_count", "eval_count", "error"),
          List.of(
              "response", "thinking", "message.content", "message.thinking", "message.tool_calls"));

  @Override
  public void movePrompt(JsonObject body, LlmRequest.Builder request) {
    if (body.has("system")) {
      request.system(body.take("system"));
    }
    OpenAiChat.moveConversation(body, request);
    List<Block> prompt = new ArrayList<>();
    Content.takeText(body, "prompt", prompt);
    Content.takeText(body, "suffix", prompt);
    copyImages(body, prompt);
    if (!prompt.isEmpty()) {
      request.message(new Message(Message.Role.USER, prompt));
    }
    if (body.get("context") instanceof List<?> tokenIds) {
      request.extraInputTokens(tokenIds.size());
    }
  }

  static void copyImages(JsonObject owner, List<Block> blocks) {
    if (owner.get("images") instanceof List<?> images) {
      for (Object image : images) {
        if (image instanceof String data) {
          blocks.add(Block.image(MediaSource.base64(data)));
        }
      }
    }
  }

  @Override
  public boolean streams(JsonObject body) {
    return !body.has("stream") || body.isTrue("stream");
  }

  @Override
  public Selection replyParts() {
    return REPLY;
  }

  @Override
  public void read(Skim reply, Progress progress) {
    JsonObject fields = reply.fields();
    progress.text(reply.textTokens());
    progress.origins().model(fields, "model");
    progress.usage(fields.count("prompt_eval_count"), fields.count("eval_count"), 0, 0, 0);
    progress.error(fields.get("error"));
    if (fields.isTrue("done")) {
      progress.end();
    }
  }

  @Override
  public boolean isWholeReply(JsonObject fields) {
    return fields.isTrue("done");
  }
}
