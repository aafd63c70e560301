package dev.llmbulkhead.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** The configuration that the manual shows. */
final class Manual {
  private static final Path DOCS = Path.of("../../docs");
  private static final Pattern BLOCK =
      Pattern.compile("(?ms)^```(yaml|properties|sh(?=\\Rexport LLM_))\\R(.*?)^```");

  /** Settings in {@code yaml}, {@code properties} or, as environment variables, {@code sh}. */
  record Block(String page, String language, String text) {
    PropertySource<?> source() throws IOException {
      var bytes = new ByteArrayResource(text.getBytes(UTF_8));
      String name = language + text.hashCode();
      return switch (language) {
        case "yaml" -> new YamlPropertySourceLoader().load(name, bytes).getFirst();
        case "properties" -> new PropertiesPropertySourceLoader().load(name, bytes).getFirst();
        default -> new SystemEnvironmentPropertySource(name + "-systemEnvironment", variables());
      };
    }

    private Map<String, Object> variables() {
      return text.lines()
          .map(line -> line.replace("export ", "").replace("\"", "").split("=", 2))
          .collect(toMap(pair -> pair[0], pair -> pair[1]));
    }
  }

  private Manual() {}

  /** Returns the page that lists the properties. */
  static String text() throws IOException {
    return Files.readString(DOCS.resolve("reference/spring-boot.md"));
  }

  static List<Block> blocks() throws IOException {
    var blocks = new ArrayList<Block>();
    try (Stream<Path> files = Files.walk(DOCS)) {
      for (Path page : files.filter(file -> file.toString().endsWith(".md")).sorted().toList()) {
        String name = page.getFileName().toString();
        BLOCK
            .matcher(Files.readString(page))
            .results()
            .forEach(block -> blocks.add(new Block(name, block.group(1), block.group(2))));
      }
    }
    return blocks;
  }

  /** Returns the one block of YAML that has this text. */
  static String yamlWith(String text) throws IOException {
    List<Block> found =
        blocks().stream()
            .filter(block -> block.language.equals("yaml") && block.text.contains(text))
            .toList();
    if (found.size() != 1) {
      throw new AssertionError(found.size() + " blocks have " + text);
    }
    return found.getFirst().text;
  }

  /** Returns the property that makes an application read {@code yaml}. */
  static String locationOf(String yaml) throws IOException {
    Path file = Files.createTempFile(Path.of("target"), "application", ".yml");
    return "spring.config.location=" + Files.writeString(file, yaml).toUri();
  }
}
