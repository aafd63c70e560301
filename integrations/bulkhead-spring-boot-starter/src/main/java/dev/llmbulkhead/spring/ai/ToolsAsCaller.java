package dev.llmbulkhead.spring.ai;

import java.util.List;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.ai.model.tool.ToolCallingManager;
import org.springframework.ai.model.tool.ToolExecutionResult;
import org.springframework.ai.tool.definition.ToolDefinition;

/** Runs a stream's tools as its caller, so that even a bulkhead that one calls itself knows who. */
public final class ToolsAsCaller implements ToolCallingManager {
  private final ToolCallingManager manager;

  /** Wraps {@code manager}. */
  public ToolsAsCaller(ToolCallingManager manager) {
    this.manager = manager;
  }

  @Override
  public List<ToolDefinition> resolveToolDefinitions(ToolCallingChatOptions options) {
    return manager.resolveToolDefinitions(options);
  }

  @Override
  public ToolExecutionResult executeToolCalls(Prompt prompt, ChatResponse response) {
    ToolExecutionResult result =
        Callers.ofRunningTool().call(() -> manager.executeToolCalls(prompt, response));
    ChatOptions options = prompt.getOptions();
    if (options != null && !result.returnDirect()) {
      NextRound.expect(options);
    }
    return result;
  }
}
