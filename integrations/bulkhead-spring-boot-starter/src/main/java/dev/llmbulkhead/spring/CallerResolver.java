package dev.llmbulkhead.spring;

import dev.llmbulkhead.http.Caller;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.client.ChatClientRequest;
import reactor.util.context.ContextView;

/** A bean that says who is calling, so that call sites need not. */
@FunctionalInterface
public interface CallerResolver {
  /**
   * Is asked once for each call of a {@code ChatClient}, on the thread that calls or subscribes. It
   * must not block. What it throws fails the call.
   *
   * @param context the subscriber's Reactor context; empty for a blocking call
   * @return the caller, or null if it is not known
   */
  @Nullable Caller resolve(ChatClientRequest request, ContextView context);
}
