package dev.llmbulkhead.spring;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The configuration on the manual's page. */
final class Manual {
  private static final Pattern YAML_BLOCK = Pattern.compile("(?ms)^```yaml\\R(.*?)^```");

  private Manual() {}

  static String text() throws IOException {
    return Files.readString(Path.of("../../docs/spring-boot.md"));
  }

  static List<String> yamlBlocks() throws IOException {
    return YAML_BLOCK.matcher(text()).results().map(block -> block.group(1)).toList();
  }

  /** Returns the one block that has this text. */
  static String yamlWith(String text) throws IOException {
    List<String> blocks = yamlBlocks().stream().filter(block -> block.contains(text)).toList();
    if (blocks.size() != 1) {
      throw new AssertionError(blocks.size() + " blocks have " + text);
    }
    return blocks.getFirst();
  }

  /** Returns the property that makes an application read {@code yaml}. */
  static String locationOf(String yaml) throws IOException {
    Path file = Files.createTempFile(Path.of("target"), "application", ".yml");
    return "spring.config.location=" + Files.writeString(file, yaml).toUri();
  }
}
