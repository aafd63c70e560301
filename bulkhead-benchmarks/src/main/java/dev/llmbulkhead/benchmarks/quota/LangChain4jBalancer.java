package dev.llmbulkhead.benchmarks.quota;

import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.router.ChatModelWrapper;
import dev.langchain4j.model.router.FailoverStrategy;
import java.time.Duration;
import java.util.List;

/**
 * LangChain4j's failover strategy over a weighted draw. Its router blocks and its cooldown reads
 * the system's clock, so this makes the router's calls to the strategy, and ends each cooldown, on
 * simulated time. A caller who finds all routes cooling down asks again each second or so.
 */
final class LangChain4jBalancer implements Fleet.Balancer {
  /** A 429 starts a cooldown too, so the default of a minute would leave quotas idle. */
  private static final Duration SHORT_COOLDOWN = Duration.ofSeconds(5);

  private static final ChatRequest REQUEST =
      ChatRequest.builder().messages(UserMessage.from("?")).build();

  private final Fleet fleet;
  private final Duration cooldown;
  private final List<ChatModelWrapper> routes;
  private final FailoverStrategy strategy;
  private final long[] lastFailure;

  /** Called only to let the strategy's listener hear of a failure. */
  private static final class Failing implements ChatModel {
    @Override
    public ChatResponse doChat(ChatRequest request) {
      throw new IllegalStateException("The provider turned the call away");
    }
  }

  LangChain4jBalancer(Fleet fleet) {
    this(fleet, SHORT_COOLDOWN);
  }

  LangChain4jBalancer(Fleet fleet, Duration cooldown) {
    this.fleet = fleet;
    this.cooldown = cooldown;
    routes = fleet.all().mapToObj(_ -> new ChatModelWrapper(new Failing())).toList();
    lastFailure = new long[routes.size()];
    strategy = new FailoverStrategy((healthy, _) -> draw(healthy), Duration.ofDays(1));
  }

  @SuppressWarnings("NullAway") // The strategy takes null for no route.
  private ChatModelWrapper draw(List<ChatModelWrapper> healthy) {
    return healthy.isEmpty()
        ? null
        : routes.get(fleet.draw(each -> healthy.contains(routes.get(each))));
  }

  @Override
  public void offer(Fleet.Caller caller) {
    ChatModelWrapper route = strategy.route(routes, REQUEST);
    if (fleet.timeLeft(caller) < 0) {
      fleet.giveUp(caller);
    } else if (route == null) {
      fleet.after(fleet.random.nextLong(500_000_000, 1_500_000_000), () -> offer(caller));
    } else {
      fleet.send(
          routes.indexOf(route),
          caller,
          reply -> {
            if (reply.isRefusal()) {
              coolDown(route);
              offer(caller);
            }
          },
          () -> {});
    }
  }

  private void coolDown(ChatModelWrapper route) {
    try {
      ((ChatModel) route).chat(REQUEST);
    } catch (IllegalStateException heard) {
      long now = fleet.time.nanoTime();
      lastFailure[routes.indexOf(route)] = now;
      fleet.after(
          cooldown.toNanos(),
          () -> {
            if (lastFailure[routes.indexOf(route)] == now) {
              route.setMetadata(FailoverStrategy.FAILED, false);
            }
          });
    }
  }
}
