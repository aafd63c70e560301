package dev.llmbulkhead.benchmarks.estimates;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads a gzipped file with a JSON object on each line. */
final class JsonLines {
  private JsonLines() {}

  static List<JsonNode> read(Path file) throws IOException {
    try (var in = new GZIPInputStream(Files.newInputStream(file))) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .map(JsonMapper.shared()::readTree)
          .toList();
    }
  }
}
