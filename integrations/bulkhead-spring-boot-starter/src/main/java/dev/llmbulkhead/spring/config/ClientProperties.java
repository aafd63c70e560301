package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.http.HttpBulkhead;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How the calls of protected clients are treated.
 *
 * @param trustHeaders Whether reserved headers that another process made say who is calling.
 * @param feedback Whether the bulkheads learn from the provider's 429s and limit headers.
 * @param longestSilence How long a reply may stay silent before it is cut off. By default, 30m.
 */
public record ClientProperties(
    @DefaultValue("false") Boolean trustHeaders,
    @DefaultValue("true") Boolean feedback,
    @Nullable Duration longestSilence) {

  HttpBulkhead applyTo(HttpBulkhead routes) {
    routes = trustHeaders ? routes.trustingAllHeaders() : routes;
    routes = feedback ? routes : routes.withoutFeedback();
    return with(routes, longestSilence, HttpBulkhead::withLongestSilence);
  }
}
