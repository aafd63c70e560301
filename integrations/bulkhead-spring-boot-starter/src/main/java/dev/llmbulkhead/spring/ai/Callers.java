package dev.llmbulkhead.spring.ai;

import static java.lang.System.Logger.Level.WARNING;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.spring.CallerResolver;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.client.ChatClientRequest;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.internal.ToolCallReactiveContextHolder;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Works out who is calling, from all the places in which Spring AI's calls can say so. */
public final class Callers {
  private static final System.Logger LOG = System.getLogger(Callers.class.getName());
  private static final ChatClientRequest NO_REQUEST =
      new ChatClientRequest(new Prompt(List.of()), Map.of());

  /** Marks a caller about whom the resolver has been asked, on a thread where it could tell. */
  private enum Resolved {
    MARK
  }

  /** The caller of a stream that has just failed. */
  private record Failed(Caller caller) {}

  private final CallerResolver resolver;
  private final AtomicBoolean warned = new AtomicBoolean();

  /** Makes one that asks {@code resolver} for what nothing else says. */
  public Callers(CallerResolver resolver) {
    this.resolver = Objects.requireNonNull(resolver, "resolver");
  }

  /** Returns the application's resolver, which is looked up when it is first asked. */
  public static CallerResolver resolverIn(BeanFactory beans) {
    Supplier<CallerResolver> resolver =
        SingletonSupplier.of(
            () ->
                beans
                    .getBeanProvider(CallerResolver.class)
                    .getIfAvailable(() -> (request, context) -> null));
    return (request, context) -> resolver.get().resolve(request, context);
  }

  /**
   * Returns who makes a {@code ChatClient} call on this thread, if the call itself says nothing.
   */
  public Caller around(ChatClientRequest request, ContextView context) {
    Caller known = in(context).orElse(ofRunningTool()).orElse(Caller.current());
    Caller resolved =
        isResolved(known) ? tryToResolve(request, context) : resolver.resolve(request, context);
    Caller caller = resolved == null ? known : known.orElse(resolved);
    return Caller.of(caller.context().withAttachment(Resolved.MARK));
  }

  /** Returns who makes any other call on this thread, as far as the thread's block leaves open. */
  public @Nullable Caller outsideChatClient() {
    Caller known = NextRound.take().orElse(ofRunningTool()).orElse(Caller.current());
    Caller resolved = isResolved(known) ? null : tryToResolve(NO_REQUEST, Context.empty());
    return orFailed(resolved == null ? known : known.orElse(resolved));
  }

  /** Returns {@code subscriber}, noting that the stream of {@code caller} has failed. */
  public static Caller afterFailureOf(Caller caller, Caller subscriber) {
    return Caller.of(subscriber.context().withAttachment(new Failed(caller)));
  }

  /**
   * Lets a fallback stand in for the failed stream's caller. What runs on after an error may as
   * well be the next tenant's call, so one that has a tenant takes nothing.
   */
  public static Caller orFailed(Caller caller) {
    return caller.tenant().isPresent()
        ? caller
        : caller
            .context()
            .attachment(Failed.class)
            .map(f -> caller.orElse(f.caller))
            .orElse(caller);
  }

  /** A stream's tools run on other threads, and Spring AI puts only the Reactor context there. */
  static Caller ofRunningTool() {
    return in(ToolCallReactiveContextHolder.getContext());
  }

  static Caller in(ContextView context) {
    return context.<Caller>getOrEmpty(Caller.class).orElse(Caller.anonymous());
  }

  private static boolean isResolved(Caller caller) {
    return caller.context().attachment(Resolved.class).isPresent();
  }

  /** A resolver may count on a web request, which a background job or a later stage lacks. */
  private @Nullable Caller tryToResolve(ChatClientRequest request, ContextView context) {
    try {
      return resolver.resolve(request, context);
    } catch (RuntimeException e) {
      if (!warned.getAndSet(true)) {
        LOG.log(WARNING, "The CallerResolver failed, so a call goes on without its answer", e);
      }
      return null;
    }
  }
}
