package dev.llmbulkhead.request;

import static java.util.Objects.requireNonNull;

import java.util.List;

/**
 * A tool that the model may call.
 *
 * @param name the tool's name; for a built-in tool its type, such as {@code web_search_20250305}
 * @param description what the model is told about it; may be empty
 * @param schema the JSON Schema of its arguments as JSON text, in any layout; for a built-in tool
 *     its settings; may be empty
 * @param builtIn whether the provider defines the tool, and so adds a prompt of its own for it
 */
public record ToolDefinition(String name, String description, String schema, boolean builtIn) {
  private static final List<String> RUN_BY_CALLER =
      List.of("bash", "text_editor", "memory", "computer", "local_shell", "apply_patch");

  /** Checks that every part is present. */
  public ToolDefinition {
    requireNonNull(name, "name");
    requireNonNull(description, "description");
    requireNonNull(schema, "schema");
  }

  /**
   * Says whether the provider runs this tool itself, and so adds input that no request shows. It
   * only defines some, such as {@code bash}, for the caller to run.
   */
  public boolean isHosted() {
    return builtIn && RUN_BY_CALLER.stream().noneMatch(name::startsWith);
  }

  /** Returns a function of yours, with the JSON Schema of its arguments as JSON text. */
  public static ToolDefinition of(String name, String description, String schema) {
    return new ToolDefinition(name, description, schema, false);
  }

  /** Returns a tool that the provider defines, such as {@code bash_20250124}. */
  public static ToolDefinition ofBuiltIn(String type) {
    return new ToolDefinition(type, "", "", true);
  }

  /** Returns how many {@code char}s the name, description and schema hold. */
  public long textLength() {
    return (long) name.length() + description.length() + schema.length();
  }

  @Override
  public String toString() {
    return "ToolDefinition[" + textLength() + " chars]";
  }
}
