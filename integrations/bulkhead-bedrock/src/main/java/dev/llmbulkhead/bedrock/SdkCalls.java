package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.Caller;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttribute;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.http.SdkHttpRequest;

/**
 * Hands the HTTP client what only the SDK's interceptors are shown: who made a call, and how it is
 * signed. The SDK's id for the call, which is a header of each attempt, joins the two.
 */
final class SdkCalls implements ExecutionInterceptor {
  static final String CALL_ID = "amz-sdk-invocation-id";

  private static final ExecutionAttribute<Caller> CALLER = uniquelyNamed();

  private final Map<String, ExecutionAttributes> aboutToBeSent = new ConcurrentHashMap<>();

  @Override
  public void beforeExecution(Context.BeforeExecution context, ExecutionAttributes attributes) {
    attributes.putAttribute(CALLER, Caller.current());
  }

  @Override
  public void beforeTransmission(
      Context.BeforeTransmission context, ExecutionAttributes attributes) {
    idOf(context.httpRequest()).ifPresent(id -> aboutToBeSent.put(id, attributes));
  }

  @Override
  public void onExecutionFailure(Context.FailedExecution context, ExecutionAttributes attributes) {
    context.httpRequest().flatMap(SdkCalls::idOf).ifPresent(aboutToBeSent::remove);
  }

  /** Joins a request to its call. Only the first to ask learns of that. */
  SignedRequest take(SdkHttpRequest request) {
    ExecutionAttributes call = idOf(request).map(aboutToBeSent::remove).orElse(null);
    Caller caller = call == null ? null : call.getAttribute(CALLER);
    return new SignedRequest(request, call, caller == null ? Caller.current() : caller);
  }

  private static Optional<String> idOf(SdkHttpRequest request) {
    return request.firstMatchingHeader(CALL_ID);
  }

  /** The SDK refuses a name twice, and may outlive this class when an application is reloaded. */
  private static ExecutionAttribute<Caller> uniquelyNamed() {
    return new ExecutionAttribute<>("LlmBulkheadCaller-" + System.identityHashCode(SdkCalls.class));
  }
}
