package dev.llmbulkhead.simulator.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import tools.jackson.databind.JsonNode;

/** OpenAI's Embeddings. Every input gets the same short vector. */
record OpenAiEmbeddings() implements Protocol.Reading {
  private static final float[] VECTOR = {0.5f, -0.5f, 0.5f, -0.5f};

  @Override
  public String whole(Answer answer) {
    JsonNode request = answer.prompt().body();
    JsonNode input = request.path("input");
    int count = input.isArray() && !input.path(0).isNumber() ? input.size() : 1;
    boolean base64 = request.path("encoding_format").asString("").equals("base64");

    var body = Json.object().put("object", "list").put("model", answer.prompt().model());
    var data = body.putArray("data");
    for (int index = 0; index < count; index++) {
      data.addObject()
          .put("object", "embedding")
          .put("index", index)
          .putPOJO("embedding", base64 ? encodedVector() : VECTOR);
    }
    body.putObject("usage")
        .put("prompt_tokens", answer.inputTokens())
        .put("total_tokens", answer.inputTokens());
    return body.toString();
  }

  @Override
  public String error(int status, String message) {
    return new OpenAiChat().error(status, message);
  }

  private static String encodedVector() {
    byte[] bytes = new byte[VECTOR.length * Float.BYTES];
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(VECTOR);
    return Base64.getEncoder().encodeToString(bytes);
  }
}
