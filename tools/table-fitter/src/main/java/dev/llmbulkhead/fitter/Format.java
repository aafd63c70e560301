package dev.llmbulkhead.fitter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.HexFormat;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.ZipInputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The ways in which a file of the corpus becomes text. */
enum Format {
  PLAIN,
  /** The running text of an HTML or Mallard page. */
  PARAGRAPHS,
  /** The translations in a compiled gettext catalogue. */
  GETTEXT,
  /** The string values of a JSON object. */
  JSON_STRINGS,
  /** JSON without its white space. */
  COMPACT_JSON,
  /** The start of every twentieth file in an archive. */
  ZIPPED,
  BASE64,
  HEX;

  private static final Pattern PARAGRAPH =
      Pattern.compile("<p>(.*?)</p>|<div class=\"para\">(.*?)</div>", Pattern.DOTALL);

  String text(byte[] file) throws IOException {
    return switch (this) {
      case PLAIN -> new String(file, UTF_8);
      case PARAGRAPHS ->
          PARAGRAPH
              .matcher(new String(file, UTF_8))
              .results()
              .map(match -> match.group().replaceAll("<[^>]*>", "").replaceAll("\\s+", " ").strip())
              .collect(Collectors.joining("\n"));
      case GETTEXT -> translations(file);
      case JSON_STRINGS ->
          JsonMapper.shared()
              .readTree(file)
              .valueStream()
              .filter(JsonNode::isString)
              .map(JsonNode::stringValue)
              .collect(Collectors.joining("\n"));
      case COMPACT_JSON -> JsonMapper.shared().readTree(file).toString();
      case ZIPPED -> entries(new ZipInputStream(new ByteArrayInputStream(file)));
      case BASE64 -> Base64.getEncoder().encodeToString(file);
      case HEX -> HexFormat.of().formatHex(file);
    };
  }

  private static String translations(byte[] file) {
    ByteBuffer catalogue = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
    int count = catalogue.getInt(8);
    int table = catalogue.getInt(16);
    StringJoiner text = new StringJoiner("\n");
    for (int i = 1; i < count; i++) { // Entry 0 is the catalogue's header.
      int length = catalogue.getInt(table + 8 * i);
      int offset = catalogue.getInt(table + 8 * i + 4);
      text.add(new String(file, offset, length, UTF_8).replace('\0', '\n'));
    }
    return text.toString();
  }

  private static String entries(ZipInputStream archive) throws IOException {
    StringBuilder text = new StringBuilder();
    for (int i = 0; archive.getNextEntry() != null; i++) {
      if (i % 20 == 0) {
        text.append(new String(archive.readNBytes(20_000), UTF_8));
      }
    }
    return text.toString();
  }
}
