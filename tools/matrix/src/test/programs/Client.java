package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;

/** An LLM client with a bulkhead in it, set up as the manual says. */
interface Client {
  String PROVIDER = System.getProperty("provider");
  String CHAT_URL = PROVIDER + "/v1/chat/completions";
  String CHAT =
      """
      {"model": "gpt-4o", "max_tokens": 50, "messages": [{"role": "user", "content": "Hello"}],
       "metadata": {"tags": ["a"]}}
      """;
  String STREAMED_CHAT =
      CHAT.replaceFirst(
          "\\{",
          """
          {"stream": true, "stream_options": {"include_usage": true},
          """);

  /** Returns the bulkhead that the calls go through. */
  LlmBulkhead start(BulkheadBuilder builder) throws Exception;

  /** Returns a whole reply. */
  String call() throws Exception;

  /** Reads a stream to its end, and returns how many pieces it had. */
  long stream() throws Exception;
}
