package dev.llmbulkhead.clients;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;

/** A client whose own address is the deployment "home", and a second provider for "west". */
abstract class DeploymentsScenario extends Scenario {
  static final String CLIENTS_KEY = "clientsownkey";

  final SimulatedProvider west = SimulatedProvider.builder().outputTokens(OUTPUT_TOKENS).start();
  final Map<String, DeploymentTarget> targets = new ConcurrentHashMap<>();

  /** A socket that is bound and does not listen keeps its port, and refuses connections. */
  private final Socket deaf = new Socket();

  DeploymentsScenario(Clients kind) {
    super(kind);
    targets.put("home", DeploymentTarget.own());
    targets.put("west", at(west.uri()).withKey("westskey").withModel("wests-model"));
  }

  @AfterEach
  void closeOthers() throws IOException {
    west.close();
    deaf.close();
  }

  /** Returns a target that speaks the client's API. */
  final DeploymentTarget at(URI server) {
    return switch (kind) {
      case ANTHROPIC, ANTHROPIC_ASYNC -> DeploymentTarget.anthropic(server.toString());
      case BEDROCK, BEDROCK_ASYNC -> DeploymentTarget.bedrock("eu-west-3", server.toString());
      case GENAI, GENAI_ASYNC -> DeploymentTarget.google(server.toString());
      default -> DeploymentTarget.openAi(server + "/v1");
    };
  }

  URI deafAddress() throws IOException {
    deaf.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
    return URI.create("http://127.0.0.1:" + deaf.getLocalPort());
  }

  /** Returns a bulkhead of one slot that prefers these deployments in their order. */
  static BulkheadBuilder preferring(String... names) {
    BulkheadBuilder builder = slots(1).fairQueue(10);
    for (int tier = 0; tier < names.length; tier++) {
      builder.deployment(names[tier], Deployment.of().withTier(tier, Duration.ZERO));
    }
    return builder;
  }

  /** Starts again with a bulkhead that has learned nothing. The client stays, as it is dear. */
  void route(BulkheadBuilder builder) {
    if (bulkhead != null) {
      awaitIdle();
    }
    bulkhead = builder.build();
    bulkhead.subscribe(events::add);
    if (client == null) {
      client = open(routes(), CLIENTS_KEY, 0);
    }
  }

  HttpBulkhead routes() {
    return HttpBulkhead.byModel(_ -> bulkhead).withTargets(_ -> targets);
  }
}
