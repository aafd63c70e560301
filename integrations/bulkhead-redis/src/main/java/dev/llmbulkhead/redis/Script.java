package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A Lua program, put together from resources. */
final class Script {
  static final Script LIMITS =
      new Script(
          "state.lua", "quota.lua", "pauses.lua", "recovery.lua", "line.lua", "exchange.lua");
  static final Script USAGE =
      new Script("usage-accounts.lua", "usage-recovery.lua", "usage-exchange.lua");

  final byte[] source;
  final byte[] digest;

  private Script(String... parts) {
    source = Stream.of(parts).map(Script::resource).collect(Collectors.joining()).getBytes(UTF_8);
    digest = Base16.digest(source).getBytes(UTF_8);
  }

  private static String resource(String name) {
    try (InputStream in = Objects.requireNonNull(Script.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
