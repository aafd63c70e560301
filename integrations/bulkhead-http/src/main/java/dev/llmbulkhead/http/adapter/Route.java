package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.WireRequest;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The deployments that one request can be sent to. Targets are looked up at each use, so a request
 * that waits can go to a deployment that is added meanwhile.
 *
 * @param pathsModel the model that the request's path names
 * @param model the model that the request names, in its path or its body
 * @param options the call's own, without any preference
 */
record Route(
    HttpBulkhead settings,
    LlmBulkhead bulkhead,
    RequestHead head,
    Payload body,
    Optional<String> pathsModel,
    Optional<String> model,
    CallOptions options) {

  /**
   * Returns the route of a request, which keeps away from deployments that it cannot be sent to.
   */
  static Route of(HttpBulkhead settings, Plan plan, RequestHead head, Payload body) {
    WireRequest wire = plan.wire();
    var route =
        new Route(
            settings,
            plan.bulkhead(),
            head,
            body,
            wire.endpoint().model(),
            wire.request().model(),
            plan.options());
    Set<String> unreachable = route.deployments(name -> route.targetOf(name) == null);
    return route.without(unreachable);
  }

  Route without(Set<String> names) {
    CallOptions narrowed = options;
    for (String name : names) {
      narrowed = narrowed.withoutDeployment(name);
    }
    return new Route(settings, bulkhead, head, body, pathsModel, model, narrowed);
  }

  boolean allows(String deployment) {
    return options.deployments().map(only -> only.contains(deployment)).orElse(true)
        && !options.excludedDeployments().contains(deployment);
  }

  /** Returns the deployments that the options still allow. */
  Set<String> allowed() {
    return deployments(name -> true);
  }

  /**
   * Returns the options of the first attempt. Uploads and polls run no model, so they go to the
   * client's own address. State of unknown origin is therefore looked for there first, and a
   * response that is to be polled is made there.
   */
  CallOptions firstOptions(LlmRequest request) {
    boolean polled = Boolean.TRUE.equals(request.params().get("background"));
    if (!polled && request.references().isEmpty()) {
      return options;
    }
    Set<String> ownFirst = deployments(this::isAtOwnAddress);
    if (!polled || ownFirst.isEmpty() || !request.references().isEmpty()) {
      ownFirst.addAll(allowed());
    }
    return options.withDeployments(ownFirst);
  }

  /** Returns a deployment's target, or null if it has none that can take this request. */
  @Nullable DeploymentTarget targetOf(String deployment) {
    DeploymentTarget target = settings.targets(bulkhead).get(deployment);
    boolean fits =
        target != null
            && target.serves(head.uri())
            && (newModelAt(target).isEmpty() || body.modelMember().isEditable());
    return fits ? target : null;
  }

  private boolean isAtOwnAddress(String deployment) {
    DeploymentTarget target = targetOf(deployment);
    return target != null && target.isAt(head.uri());
  }

  Destination destinationAt(DeploymentTarget target) {
    return target.resolve(head).with(newModelAt(target).map(body.modelMember()::naming));
  }

  /** What the body says is not known if the path names a model too. */
  private Optional<String> newModelAt(DeploymentTarget target) {
    Optional<String> wanted = target.modelInBody(head.uri(), pathsModel);
    return pathsModel.isEmpty() && wanted.equals(model) ? Optional.empty() : wanted;
  }

  private Set<String> deployments(Predicate<String> wanted) {
    return bulkhead.limits().deployments().keySet().stream()
        .filter(this::allows)
        .filter(wanted)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }
}
