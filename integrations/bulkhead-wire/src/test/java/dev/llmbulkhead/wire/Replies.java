package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Feedback;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;

/** Makes replies and plays them to a reader. In the JSON given here, ' stands for ". */
final class Replies {
  static final Limits PLAIN_LIMITS = LlmBulkhead.builder("m", 1).build().limits();

  private Replies() {}

  /** All that a reader says of a reply. */
  record Outcome(
      TokenUsage usage,
      Optional<TokenUsage> finalUsage,
      boolean endedNormally,
      Optional<String> error,
      List<Feedback> feedback) {
    static Outcome of(ReplyReader reader) {
      return new Outcome(
          reader.usage(),
          reader.finalUsage(),
          reader.endedNormally(),
          reader.error(),
          reader.takeFeedback());
    }
  }

  static byte[] json(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }

  static String sse(String... data) {
    return Stream.of(data).map(line -> "data: " + line + "\n\n").collect(Collectors.joining());
  }

  static ReplyReader reader(WireFormat format) {
    return Endpoint.of(format).estimate(0).readReply(200, Map.of());
  }

  static Outcome play(ReplyReader reader, byte[] body, IntSupplier chunkSizes) {
    for (int at = 0; at < body.length; ) {
      int length = Math.min(body.length - at, chunkSizes.getAsInt());
      reader.accept(body, at, length);
      at += length;
    }
    reader.end();
    return Outcome.of(reader);
  }

  static byte[] gzip(byte[] bytes) {
    var packed = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(packed)) {
      out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return packed.toByteArray();
  }

  static List<Feedback> feedback(String path, int status, String body, String... headers) {
    return call(path).feedback(status, headers(headers), json(body));
  }

  static WireRequest call(String path) {
    return Endpoint.of("POST", URI.create(path)).orElseThrow().estimate(0);
  }

  static Map<String, List<String>> headers(String... lines) {
    Map<String, List<String>> headers = new HashMap<>();
    headers.put(null, List.of("HTTP/1.1"));
    for (String line : lines) {
      String[] parts = line.split(":", 2);
      headers.put(parts[0], List.of(parts[1]));
    }
    return headers;
  }
}
