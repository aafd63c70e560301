package dev.llmbulkhead.spring.actuator;

import java.util.List;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;

/**
 * Refuses a change that has an unknown argument. Actuator would drop that and apply the rest, so a
 * misspelt {@code deployment} would change the whole bulkhead.
 */
public final class KnownArguments implements OperationInvokerAdvisor {
  /** Makes the advisor, which leaves other endpoints alone. */
  public KnownArguments() {}

  @Override
  public OperationInvoker apply(
      EndpointId endpoint,
      OperationType type,
      OperationParameters parameters,
      OperationInvoker invoker) {
    if (!endpoint.equals(EndpointId.of(BulkheadsEndpoint.ID)) || type == OperationType.READ) {
      return invoker;
    }
    List<String> known = parameters.stream().map(OperationParameter::getName).toList();
    List<String> offered = known.stream().filter(name -> !name.matches("name|part")).toList();
    return context -> {
      for (String given : context.getArguments().keySet()) {
        if (!known.contains(given) && !isSpringSecuritys(given)) {
          return BulkheadsEndpoint.badRequest(
              "The argument '" + given + "' is unknown. It must be one of " + offered);
        }
      }
      return invoker.invoke(context);
    };
  }

  private static boolean isSpringSecuritys(String parameter) {
    return parameter.equals("_csrf") || parameter.equals("access_token");
  }
}
