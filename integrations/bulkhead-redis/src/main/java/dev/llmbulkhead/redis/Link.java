package dev.llmbulkhead.redis;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ValueOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A connection that runs scripts, and perhaps one that hears what they publish. */
final class Link {
  private static final ByteArrayCodec BYTES = ByteArrayCodec.INSTANCE;

  private final StatefulConnection<byte[], byte[]> commands;
  private final @Nullable StatefulRedisPubSubConnection<String, String> messages;

  private Link(
      StatefulConnection<byte[], byte[]> commands,
      @Nullable StatefulRedisPubSubConnection<String, String> messages) {
    this.commands = commands;
    this.messages = messages;
  }

  /**
   * Connects and subscribes, blocking. Each link asks Sentinel or the cluster anew who the primary
   * is, so replacing a link that has failed follows a failover.
   *
   * @param onMessage null for no subscription
   */
  static Link connect(Settings settings, @Nullable Consumer<String> onMessage) {
    StatefulConnection<byte[], byte[]> commands = null;
    StatefulRedisPubSubConnection<String, String> messages = null;
    try {
      if (settings.client() instanceof RedisClusterClient cluster) {
        cluster.refreshPartitions();
        commands = cluster.connect(BYTES);
        messages = onMessage == null ? null : cluster.connectPubSub();
      } else {
        RedisClient single = (RedisClient) settings.client();
        commands = single.connect(BYTES);
        messages = onMessage == null ? null : single.connectPubSub();
      }
      if (messages != null && onMessage != null) {
        subscribe(settings, messages, onMessage);
      }
      return new Link(commands, messages);
    } catch (RuntimeException e) {
      var unused = CompletableFuture.allOf(closing(commands), closing(messages));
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
   * Runs a script.
   *
   * @param loads whether to send its source, which the server may not have
   * @param onEnd gets the reply on the client's thread, or a failure on any thread, even this one
   */
  void send(
      Script script,
      List<byte[]> keys,
      List<byte[]> arguments,
      boolean loads,
      BiConsumer<byte[], @Nullable Throwable> onEnd) {
    var args =
        new CommandArgs<>(BYTES)
            .add(loads ? script.source : script.digest)
            .add(keys.size())
            .addKeys(keys);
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

  /** Returns false while the client is trying to reconnect by itself, with ever longer rests. */
  boolean isOpen() {
    return commands.isOpen();
  }

  /** Returns whether the user has shut the client down, which closes all of its connections. */
  boolean isShutDown() {
    return isClosed(commands);
  }

  private static boolean isClosed(StatefulConnection<?, ?> connection) {
    return connection instanceof RedisChannelHandler<?, ?> handler && handler.isClosed();
  }

  void close() {
    close(() -> {});
  }

  /** Runs {@code then} once the client is rid of both. It warns if it is shut down before. */
  void close(Runnable then) {
    var unused =
        CompletableFuture.allOf(closing(commands), closing(messages))
            .whenComplete((done, failure) -> then.run());
  }

  private static CompletableFuture<?> closing(@Nullable StatefulConnection<?, ?> connection) {
    return connection == null || isClosed(connection)
        ? CompletableFuture.completedFuture(true)
        : connection.closeAsync();
  }
}
