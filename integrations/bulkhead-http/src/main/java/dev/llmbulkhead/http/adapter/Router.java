package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Makes sure that one client's requests are bound only to deployments that they will be sent to.
 */
final class Router {
  private static final int MAX_BULKHEADS = 1024;

  private final HttpBulkhead settings;

  /** The deployments that each bulkhead had at first. One that had none can never gain any. */
  private final Map<LlmBulkhead, Set<String>> firstSeen = new ConcurrentHashMap<>();

  Router(HttpBulkhead settings) {
    this.settings = settings;
  }

  Plan routed(Plan plan, Transport<?, ?, ?> transport, Payload body) {
    Set<String> atFirst = deploymentsAtFirst(plan.bulkhead());
    if (atFirst.isEmpty()) {
      return plan;
    }
    RequestHead head = transport.head();
    Set<String> speaking = names(plan, target -> target.serves(head.uri()));
    if (speaking.isEmpty()) {
      return plan.with(staying(plan, head, atFirst), null);
    }
    if (!transport.canRetarget()) {
      Set<String> own = names(plan, target -> target.serves(head.uri()) && target.isAt(head.uri()));
      return plan.with(staying(plan, head, own), null);
    }
    Route route = Route.of(settings, plan, head, body);
    if (!body.modelMember().isEditable()
        && speaking.stream().allMatch(name -> route.targetOf(name) == null)) {
      throw new IllegalArgumentException(
          "The body of %s cannot be read, so it cannot be given its target's model. It was not sent."
              .formatted(head));
    }
    return plan.with(route.firstOptions(plan.request()), route);
  }

  /**
   * Returns the options of a request that goes wherever its client sends it.
   *
   * @param likely the deployments that may be there, if nothing else says
   */
  private static CallOptions staying(Plan plan, RequestHead head, Set<String> likely) {
    CallOptions options = plan.options();
    Set<String> named = options.deployments().orElse(null);
    if (named == null ? options.enclosingCall().isPresent() : named.size() <= 1) {
      return options;
    }
    Set<String> now = plan.bulkhead().limits().deployments().keySet();
    Set<String> only = likely.size() == 1 && now.containsAll(likely) ? likely : now;
    if (only.size() == 1 && (named == null || named.containsAll(only))) {
      return options.withDeployments(only);
    }
    throw new IllegalArgumentException(
        ("It is not known which deployment of the bulkhead '%s' %s goes to, so it was not sent. Use"
                + " HttpBulkhead.withTargets, or name the client's one deployment in withDefaults.")
            .formatted(plan.bulkhead().name(), head));
  }

  private Set<String> names(Plan plan, Predicate<DeploymentTarget> wanted) {
    return settings.targets(plan.bulkhead()).entrySet().stream()
        .filter(entry -> wanted.test(entry.getValue()))
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  private Set<String> deploymentsAtFirst(LlmBulkhead bulkhead) {
    Set<String> names = firstSeen.get(bulkhead);
    if (names == null) {
      if (firstSeen.size() >= MAX_BULKHEADS) {
        firstSeen.clear();
      }
      names = bulkhead.limits().deployments().keySet();
      firstSeen.put(bulkhead, names);
    }
    return names;
  }
}
