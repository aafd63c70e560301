package dev.llmbulkhead.clients;

import java.io.IOException;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** OpenAI's chat format, for the clients that know only HTTP. */
final class ChatJson {
  private static final JsonMapper JSON = JsonMapper.shared();

  private ChatJson() {}

  static String request(Ask ask) {
    ObjectNode body =
        JSON.createObjectNode().put("model", ask.model()).put("max_tokens", Ask.MAX_TOKENS);
    var messages = body.putArray("messages");
    messages.addObject().put("role", "user").put("content", ask.prompt());
    if (ask.round() != Ask.Round.NO_TOOLS) {
      var tool = body.putArray("tools").addObject().put("type", "function");
      tool.putObject("function").put("name", "weather");
    }
    if (ask.round() == Ask.Round.BRINGS_RESULT) {
      messages.addObject().put("role", "tool").put("tool_call_id", "1").put("content", "sunny");
    }
    if (ask.streamed()) {
      body.put("stream", true).putObject("stream_options").put("include_usage", true);
    }
    return body.toString();
  }

  static void requireOk(int status) throws IOException {
    if (status != 200) {
      throw new IOException("HTTP " + status);
    }
  }

  static String text(String reply) {
    return JSON.readTree(reply).at("/choices/0/message/content").asString("");
  }

  /** Takes one line of a stream, and returns whether to read on. */
  static boolean line(String line, Answer answer) {
    if (line.equals("data: [DONE]")) {
      answer.end(null);
    }
    return !line.startsWith("data: {")
        || answer.piece(
            JSON.readTree(line.substring(6)).at("/choices/0/delta/content").asString(""));
  }
}
