package dev.llmbulkhead.redis;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.SocketAddressResolver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Collectors;

/** The server under test: one node or, with {@code -Dredis.cluster}, a cluster of three. */
final class Server implements AutoCloseable {
  static final boolean CLUSTER = Boolean.getBoolean("redis.cluster");
  static final ClientResources RESOURCES = ClientResources.create();
  private static final int HASH_SLOTS = 16_384;

  /** The client logs a stack trace for each connection that a test breaks. */
  private static final Logger CLIENT_LOG = Logger.getLogger("io");

  static {
    CLIENT_LOG.setLevel(Level.OFF);
  }

  final List<Node> nodes = new ArrayList<>();
  private final List<AbstractRedisClient> clients = new CopyOnWriteArrayList<>();

  private RedisClusterCommands<byte[], byte[]> commands;

  Server() {
    if (!CLUSTER) {
      nodes.add(new Node());
      return;
    }
    for (int i = 0; i < 3; i++) {
      int bus = Node.freePort();
      var node = new Node("cluster-enabled yes", "cluster-port " + bus);
      node.say(
          "CLUSTER ADDSLOTSRANGE %d %d"
              .formatted(HASH_SLOTS * i / 3, HASH_SLOTS * (i + 1) / 3 - 1));
      nodes.forEach(old -> old.say("CLUSTER MEET %s %d %d".formatted(Node.HOST, node.port, bus)));
      nodes.add(node);
    }
    awaitCluster();
  }

  private void awaitCluster() {
    Eventually.holds(
        "the cluster",
        () -> nodes.stream().allMatch(node -> node.say("CLUSTER INFO").contains("state:ok")));
  }

  int port() {
    return nodes.getFirst().port;
  }

  static AbstractRedisClient client(int port, ClientResources resources) {
    RedisURI uri = RedisURI.create(Node.HOST, port);
    return CLUSTER ? RedisClusterClient.create(resources, uri) : RedisClient.create(resources, uri);
  }

  AbstractRedisClient client() {
    return own(client(port(), RESOURCES));
  }

  /** Returns a client that reaches each node at the port that {@code route} gives for it. */
  AbstractRedisClient client(IntUnaryOperator route) {
    var resolver =
        new SocketAddressResolver() {
          @Override
          public SocketAddress resolve(RedisURI uri) {
            return new InetSocketAddress(
                InetAddress.getLoopbackAddress(), route.applyAsInt(uri.getPort()));
          }
        };
    return own(client(port(), RESOURCES.mutate().socketAddressResolver(resolver).build()));
  }

  private AbstractRedisClient own(AbstractRedisClient client) {
    clients.add(client);
    return client;
  }

  /** Sends an inline command to every node, and returns the replies one after the other. */
  String say(String inline) {
    return nodes.stream().map(node -> node.say(inline)).collect(Collectors.joining());
  }

  /** Runs commands whose arguments or replies are not text. */
  synchronized <T> T with(Function<RedisClusterCommands<byte[], byte[]>, T> use) {
    if (commands == null) {
      commands =
          switch (client()) {
            case RedisClusterClient cluster -> cluster.connect(ByteArrayCodec.INSTANCE).sync();
            case AbstractRedisClient single ->
                ((RedisClient) single).connect(ByteArrayCodec.INSTANCE).sync();
          };
    }
    return use.apply(commands);
  }

  void freeze() {
    nodes.forEach(node -> node.signal("STOP"));
  }

  void thaw() {
    nodes.forEach(node -> node.signal("CONT"));
  }

  void kill() {
    nodes.forEach(Node::close);
  }

  void startEmpty() {
    nodes.forEach(Node::start);
    if (CLUSTER) {
      awaitCluster();
    }
  }

  @Override
  public void close() {
    clients.forEach(client -> client.shutdown(Duration.ZERO, Duration.ofSeconds(10)));
    kill();
  }
}
