package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.Base16;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ValueOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Two connections to the server: one runs the script, and one hears what the script publishes. */
final class Link {
  private static final ByteArrayCodec BYTES = ByteArrayCodec.INSTANCE;
  static final byte[] SCRIPT =
      Stream.of("state.lua", "quota.lua", "pauses.lua", "recovery.lua", "line.lua", "exchange.lua")
          .map(Link::resource)
          .collect(Collectors.joining())
          .getBytes(UTF_8);
  private static final byte[] DIGEST = Base16.digest(SCRIPT).getBytes(UTF_8);

  private final byte[] key;
  private final StatefulConnection<byte[], byte[]> commands;
  private final StatefulRedisPubSubConnection<String, String> messages;

  private Link(
      String key,
      StatefulConnection<byte[], byte[]> commands,
      StatefulRedisPubSubConnection<String, String> messages) {
    this.key = key.getBytes(UTF_8);
    this.commands = commands;
    this.messages = messages;
  }

  /**
   * Connects and subscribes, blocking. Each link asks Sentinel or the cluster anew who the primary
   * is, so replacing a link that has failed follows a failover.
   */
  static Link connect(Settings settings, Consumer<String> onMessage) {
    StatefulConnection<byte[], byte[]> commands = null;
    StatefulRedisPubSubConnection<String, String> messages = null;
    try {
      if (settings.client() instanceof RedisClusterClient cluster) {
        cluster.refreshPartitions();
        commands = cluster.connect(BYTES);
        messages = cluster.connectPubSub();
      } else {
        RedisClient single = (RedisClient) settings.client();
        commands = single.connect(BYTES);
        messages = single.connectPubSub();
      }
      subscribe(settings, messages, onMessage);
      return new Link(settings.key(), commands, messages);
    } catch (RuntimeException e) {
      close(commands);
      close(messages);
      throw e;
    }
  }

  private static void subscribe(
      Settings settings,
      StatefulRedisPubSubConnection<String, String> messages,
      Consumer<String> onMessage) {
    messages.addListener(
        new RedisPubSubAdapter<>() {
          @Override
          public void message(String channel, String message) {
            onMessage.accept(message);
          }
        });
    try {
      messages.sync().subscribe(settings.key());
    } catch (RedisCommandExecutionException refused) {
      settings.log(
          Level.WARNING,
          "may not subscribe to %s, so it hears of other replicas only at each heartbeat: %s"
              .formatted(settings.key(), refused.getMessage()));
    }
  }

  /**
   * Runs the script.
   *
   * @param loads whether to send its source, which the server may not have
   * @param onEnd gets the reply on the client's thread, or a failure on any thread, even this one
   */
  void send(List<byte[]> arguments, boolean loads, BiConsumer<byte[], @Nullable Throwable> onEnd) {
    var args = new CommandArgs<>(BYTES).add(loads ? SCRIPT : DIGEST).add(1).addKey(key);
    arguments.forEach(args::add);
    var command =
        new AsyncCommand<>(
            new Command<>(
                loads ? CommandType.EVAL : CommandType.EVALSHA, new ValueOutput<>(BYTES), args));
    // Before it is sent, or a quick reply would be handled here, inside the sender's lock.
    var unused = command.whenComplete(onEnd);
    try {
      commands.dispatch(command);
    } catch (RuntimeException e) {
      command.completeExceptionally(e);
    }
  }

  /** Returns whether the user has shut the client down, which closes all of its connections. */
  boolean isShutDown() {
    return isClosed(commands);
  }

  private static boolean isClosed(StatefulConnection<?, ?> connection) {
    return connection instanceof RedisChannelHandler<?, ?> handler && handler.isClosed();
  }

  void close() {
    close(commands);
    close(messages);
  }

  private static void close(@Nullable StatefulConnection<?, ?> connection) {
    if (connection != null && !isClosed(connection)) {
      var unused = connection.closeAsync();
    }
  }

  private static String resource(String name) {
    try (InputStream in = Objects.requireNonNull(Link.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
