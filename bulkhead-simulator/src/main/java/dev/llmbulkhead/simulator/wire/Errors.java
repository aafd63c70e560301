package dev.llmbulkhead.simulator.wire;

import org.jspecify.annotations.Nullable;

/** Error bodies that both a protocol and a quota rule send. */
public final class Errors {
  private Errors() {}

  /** Returns an error in OpenAI's shape. */
  public static String openAi(String type, @Nullable String code, String message) {
    var body = Json.object();
    body.putObject("error")
        .put("message", message)
        .put("type", type)
        .putNull("param")
        .put("code", code);
    return body.toString();
  }

  /** Returns an error in Anthropic's shape. */
  public static String anthropic(String type, String message) {
    return Json.typed("error")
        .set("error", Json.typed(type).put("message", message))
        .put("request_id", "req_simulated")
        .toString();
  }
}
