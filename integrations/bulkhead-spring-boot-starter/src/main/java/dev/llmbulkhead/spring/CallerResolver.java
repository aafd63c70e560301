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
   * <p>It is also asked about each request of a model that is used without a {@code ChatClient},
   * such as an {@code EmbeddingModel}. If it throws there, or inside a tool or a later stage of a
   * stream, that is logged once and the call goes on without its answer.
   *
   * @param request has no messages if there is no {@code ChatClient}
   * @param context the subscriber's Reactor context; empty for a blocking call
   * @return the caller, or null if it is not known
   */
  @Nullable Caller resolve(ChatClientRequest request, ContextView context);
}
