package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSize;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.request.Message;
import dev.llmbulkhead.request.ToolDefinition;

/** The snippets of docs/requests.md. */
final class Requests {
  private Requests() {}

  static LlmRequest plain() {
    LlmRequest request =
        LlmRequest.builder()
            .system("Answer in one sentence.")
            .user("Why is the sky blue?")
            .maxTokens(200)
            .param("temperature", 0.2)
            .build();
    return request;
  }

  static LlmRequest withTools(String schemaJson) {
    LlmRequest request =
        LlmRequest.builder()
            .tool(ToolDefinition.of("weather", "Gives a city's forecast", schemaJson))
            .user("Will it rain in Oslo?")
            .assistant(Block.toolCall("call_1", "weather", "{\"city\":\"Oslo\"}"))
            .message(Message.of(Message.Role.TOOL, Block.toolResult("call_1", "Rain from noon")))
            .build();
    return request;
  }

  static LlmRequest withMedia(byte[] png) {
    Block chart = Block.image(MediaSource.bytes(png));
    Block report = Block.document(MediaSource.id("file_42")).withSize(MediaSize.pages(12));
    LlmRequest request =
        LlmRequest.builder().user(Block.text("Do these agree?"), chart, report).build();
    return request;
  }
}
