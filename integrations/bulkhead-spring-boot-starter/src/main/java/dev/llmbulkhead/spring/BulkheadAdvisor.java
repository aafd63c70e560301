package dev.llmbulkhead.spring;

import static java.util.stream.Collectors.toMap;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.spring.ai.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.client.ChatClientResponse;
import org.springframework.ai.chat.client.advisor.api.CallAdvisor;
import org.springframework.ai.chat.client.advisor.api.CallAdvisorChain;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisor;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisorChain;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.internal.ToolCallReactiveContextHolder;
import reactor.core.publisher.Flux;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Carries the {@link Caller} to every round of a call or a stream, and withdraws a stream whose
 * subscriber has cancelled. It is a bean, and every injected {@code ChatClient.Builder} has it.
 *
 * {@snippet :
 * chat.prompt(question).advisors(BulkheadAdvisor.caller(Caller.ofTenant("acme"))).stream();
 * }
 *
 * <p>Each of tenant, class, priority and timeout comes from the first of these that sets it: the
 * call, the Reactor context under the key {@code Caller.class}, the enclosing {@link Caller#call}
 * block, and the {@link CallerResolver}.
 */
public final class BulkheadAdvisor implements CallAdvisor, StreamAdvisor {
  private static final String CALLER = "llm-bulkhead.caller";

  private final CallerResolver resolver;

  /** Makes an advisor that asks {@code resolver} about every call. */
  public BulkheadAdvisor(CallerResolver resolver) {
    this.resolver = Objects.requireNonNull(resolver, "resolver");
  }

  /** Returns what to give to a prompt's {@code advisors}, to say who is calling. */
  public static Consumer<ChatClient.AdvisorSpec> caller(Caller caller) {
    Objects.requireNonNull(caller, "caller");
    return advisors -> advisors.param(CALLER, caller);
  }

  @Override
  public String getName() {
    return "llm-bulkhead";
  }

  /** It goes first: outside the tool loop, and before any advisor has changed threads. */
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public ChatClientResponse adviseCall(ChatClientRequest request, CallAdvisorChain chain) {
    return callerOf(request, Context.empty()).call(() -> chain.nextCall(request));
  }

  @Override
  public Flux<ChatClientResponse> adviseStream(
      ChatClientRequest request, StreamAdvisorChain chain) {
    return Flux.deferContextual(context -> stream(request, chain, callerOf(request, context)))
        .onErrorMap(CompletionException.class, BulkheadAdvisor::bareIfRefusal);
  }

  /** Later rounds start on other threads, which only the request's own options reach. */
  private static Flux<ChatClientResponse> stream(
      ChatClientRequest request, StreamAdvisorChain chain, Caller caller) {
    CallHandle handle = caller.openHandle();
    Registration following =
        caller.handle().map(callers -> callers.onClose(handle::close)).orElse(() -> {});
    return Flux.defer(() -> chain.nextStream(withHeaders(request, handle.headers())))
        .contextWrite(Context.of(Caller.class, caller))
        .doFinally(
            _ -> {
              following.close();
              handle.close();
            });
  }

  private static ChatClientRequest withHeaders(
      ChatClientRequest request, Map<String, String> headers) {
    ChatOptions options = request.prompt().getOptions();
    if (options == null) {
      return request;
    }
    for (Vendor vendor : Vendor.present()) {
      options = vendor.withHeaders(options, headers);
    }
    return request.mutate().prompt(new Prompt(request.prompt().getInstructions(), options)).build();
  }

  private Caller callerOf(ChatClientRequest request, ContextView context) {
    List<Caller> weakestFirst = new ArrayList<>();
    weakestFirst.add(
        Objects.requireNonNullElse(resolver.resolve(request, context), Caller.anonymous()));
    weakestFirst.add(whatItSays(Caller.current()));
    // A call that a tool makes works for the stream that runs the tool.
    weakestFirst.add(callerIn(ToolCallReactiveContextHolder.getContext()));
    weakestFirst.add(callerIn(context));
    if (request.context().get(CALLER) instanceof Caller given) {
      weakestFirst.add(given);
    }
    return nested(weakestFirst);
  }

  /** Returns who is calling inside a block of each caller in turn. */
  private static Caller nested(List<Caller> callers) {
    return callers.isEmpty()
        ? Caller.current()
        : callers.getFirst().call(() -> nested(callers.subList(1, callers.size())));
  }

  /** A snapshot would hide the resolver's answer, even where it says nothing itself. */
  private static Caller whatItSays(Caller snapshot) {
    return Caller.anonymous()
        .withHeaders(
            snapshot.headers().entrySet().stream()
                .collect(toMap(Map.Entry::getKey, header -> List.of(header.getValue()))));
  }

  private static Caller callerIn(ContextView context) {
    return context.<Caller>getOrEmpty(Caller.class).orElse(Caller.anonymous());
  }

  private static Throwable bareIfRefusal(CompletionException wrapper) {
    return wrapper.getCause() instanceof BulkheadRejectedException refusal ? refusal : wrapper;
  }
}
