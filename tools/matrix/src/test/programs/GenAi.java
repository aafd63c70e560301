package com.example.app;

import com.google.genai.Models;
import com.google.genai.types.HttpOptions;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.genai.BulkheadGenAi;

final class GenAi implements Client {
  private static final String MODEL = "gemini-2.5-flash";

  private Models models;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    var local = HttpOptions.builder().baseUrl(PROVIDER).build();
    var bare =
        com.google.genai.Client.builder().vertexAI(false).apiKey("key").httpOptions(local).build();
    models = BulkheadGenAi.protect(bare, bulkhead).models;
    return bulkhead;
  }

  @Override
  public String call() {
    return models.generateContent(MODEL, "Hello", null).text();
  }

  @Override
  public long stream() {
    long pieces = 0;
    try (var stream = models.generateContentStream(MODEL, "Hello", null)) {
      for (var piece : stream) {
        pieces++;
      }
    }
    return pieces;
  }
}
