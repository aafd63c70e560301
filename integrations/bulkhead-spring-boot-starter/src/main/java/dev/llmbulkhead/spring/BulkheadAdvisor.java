package dev.llmbulkhead.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.spring.ai.Callers;
import dev.llmbulkhead.spring.ai.RoundAdvisor;
import dev.llmbulkhead.spring.ai.SignalsAsCaller;
import java.util.Objects;
import java.util.function.Consumer;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.client.ChatClientResponse;
import org.springframework.ai.chat.client.advisor.api.CallAdvisor;
import org.springframework.ai.chat.client.advisor.api.CallAdvisorChain;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisor;
import org.springframework.ai.chat.client.advisor.api.StreamAdvisorChain;
import org.springframework.ai.tool.execution.ToolExecutionException;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;

/**
 * Carries the {@link Caller} to every round of a call or a stream and on to its subscriber, and
 * withdraws a stream whose subscriber has cancelled. It is a bean, and every injected {@code
 * ChatClient.Builder} has it.
 *
 * {@snippet :
 * chat.prompt(question).advisors(BulkheadAdvisor.caller(Caller.ofTenant("acme"))).stream();
 * }
 *
 * <p>Each of tenant, class, priority and timeout comes from the first of these that sets it: the
 * call, the Reactor context under the key {@code Caller.class}, the enclosing {@link Caller#call}
 * block, and the {@link CallerResolver}.
 *
 * <p>A stream must be subscribed to inside its block. It signals its subscriber as the caller that
 * the context, the block and the resolver gave, so a call in {@code onErrorResume}, {@code
 * concatWith} or {@code flatMap} keeps that caller. A fallback with no tenant takes the failed
 * call's own. An operator that signals from another thread, such as {@code timeout} or {@code
 * publishOn}, keeps only the Reactor context.
 *
 * <p>A bulkhead without classes ignores the class. One with classes throws on a class that it does
 * not have.
 *
 * <p>A stream waits without a thread, except Gemini's, which Spring AI opens on the subscribing
 * thread. Disposing it withdraws it from the queue, so it never reaches the provider; once it runs,
 * disposing it hangs up and frees its capacity.
 */
public final class BulkheadAdvisor implements CallAdvisor, StreamAdvisor {
  private static final String CALLER = "llm-bulkhead.caller";

  /**
   * Before Spring AI 2.0.2, a cancel blocks until the next chunk comes, unless the reply is cut
   * off. Doing that first would make every cancel an error in the log.
   */
  private static final long CANCEL_MILLIS = 100;

  private final Callers callers;

  /** Makes an advisor that asks {@code resolver} about every call. */
  public BulkheadAdvisor(CallerResolver resolver) {
    this.callers = new Callers(resolver);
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
    Caller caller = callerOf(request, callers.around(request, Context.empty()));
    try {
      return caller.call(() -> chain.nextCall(request));
    } catch (RuntimeException e) {
      throw bareIfRefusal(e);
    }
  }

  @Override
  public Flux<ChatClientResponse> adviseStream(
      ChatClientRequest request, StreamAdvisorChain chain) {
    return Flux.deferContextual(
        context -> {
          Caller subscriber = callers.around(request, context);
          Caller caller = callerOf(request, subscriber);
          return new SignalsAsCaller<>(
              stream(request, chain, caller),
              subscriber,
              Callers.afterFailureOf(caller, subscriber));
        });
  }

  /** Only the rounds go by the handle. Work that a tool leaves running may outlive the stream. */
  private Flux<ChatClientResponse> stream(
      ChatClientRequest request, StreamAdvisorChain chain, Caller caller) {
    CallHandle handle = caller.openHandle();
    Registration following =
        caller.handle().map(own -> own.onClose(handle::close)).orElse(() -> {});
    return Flux.defer(() -> RoundAdvisor.addTo(chain, this, handle.caller()).nextStream(request))
        .contextWrite(Context.of(Caller.class, caller))
        .onErrorMap(RuntimeException.class, BulkheadAdvisor::bareIfRefusal)
        .doOnCancel(
            () -> Schedulers.parallel().schedule(handle::close, CANCEL_MILLIS, MILLISECONDS))
        .doFinally(
            signal -> {
              following.close();
              handle.close();
            });
  }

  private static Caller callerOf(ChatClientRequest request, Caller around) {
    return Callers.orFailed(
        request.context().get(CALLER) instanceof Caller given ? given.orElse(around) : around);
  }

  /** Some models wrap whatever their client throws. A tool's own refusal is not this call's. */
  private static RuntimeException bareIfRefusal(RuntimeException failure) {
    Throwable cause = failure;
    while (cause != null && !(cause instanceof ToolExecutionException)) {
      if (cause instanceof BulkheadRejectedException refusal) {
        return refusal;
      }
      cause = cause.getCause();
    }
    return failure;
  }
}
