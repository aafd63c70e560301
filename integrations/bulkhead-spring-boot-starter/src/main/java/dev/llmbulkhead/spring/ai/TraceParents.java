package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.micrometer.BulkheadObservations;
import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.util.context.ContextView;

/** Tells each request's caller which observation its wait goes under. */
public final class TraceParents {
  /** That of Micrometer's {@code ObservationThreadLocalAccessor}, which needs another library. */
  private static final String REACTOR_KEY = "micrometer.observation";

  private static final boolean OBSERVED =
      isPresent("io.micrometer.observation.Observation")
          && isPresent("dev.llmbulkhead.micrometer.BulkheadObservations");
  private static final boolean HAS_MODELS =
      isPresent("org.springframework.ai.chat.model.ChatModel");

  private TraceParents() {}

  private static boolean isPresent(String className) {
    return ClassUtils.isPresent(className, TraceParents.class.getClassLoader());
  }

  /** Returns the attachment for a request that this thread makes, if there is one. */
  public static @Nullable Object onThisThread() {
    if (!OBSERVED) {
      return null;
    }
    Observation ofModel = HAS_MODELS ? ModelSpans.take() : null;
    return ofModel != null ? BulkheadObservations.under(ofModel) : BulkheadObservations.parent();
  }

  /** Returns {@code caller} under the observation of a Reactor context, if that has one. */
  static Caller in(ContextView context, Caller caller) {
    return OBSERVED ? under(context.getOrEmpty(REACTOR_KEY).orElse(null), caller) : caller;
  }

  private static Caller under(@Nullable Object parent, Caller caller) {
    return parent instanceof Observation observation && !observation.isNoop()
        ? Caller.of(caller.context().withAttachment(BulkheadObservations.under(observation)))
        : caller;
  }

  /** It is a class of its own so that only applications with a {@code WebClient} link to that. */
  static final class OfWebClient {
    private OfWebClient() {}

    /**
     * Returns a client that looks for the parent when a request is subscribed to. Spring AI 1.1
     * builds the request before it starts the model's observation.
     */
    static WebClient addTo(WebClient client) {
      if (!OBSERVED) {
        return client;
      }
      return client
          .mutate()
          .filter(
              (request, next) ->
                  next.exchange(request)
                      .contextWrite(context -> context.put(Caller.class, callerIn(context))))
          .build();
    }

    private static Caller callerIn(ContextView context) {
      return under(ModelSpans.take(), in(context, Callers.in(context)));
    }
  }
}
