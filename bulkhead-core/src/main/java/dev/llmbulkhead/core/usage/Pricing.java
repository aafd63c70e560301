package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.route.Site;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.usage.Price;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Which price holds for one call: that of the model which its reply names, else of its deployment's
 * model, else of its request's. It follows the call's route, so nobody has to keep it up to date.
 */
final class Pricing {
  /** No request bounds its web searches. Few calls make more than this. */
  private static final TokenUsage HELD_SEARCHES = TokenUsage.of(0, 0).withWebSearches(5);

  private static final Pattern SEARCH_TOOL = Pattern.compile("(?i)(web|google|x)_?search");

  private final Billing billing;
  private final String model;
  private final @Nullable Price ofRequest;
  private final @Nullable Trip trip;
  private final boolean searches;
  private volatile @Nullable Price ofReply;

  Pricing(Billing billing, LlmRequest request, String model, @Nullable Trip trip, long now) {
    this.billing = billing;
    this.model = model;
    this.ofRequest = billing.priceOf(model, now).orElse(null);
    this.trip = trip;
    this.searches = request.hasHostedTools() && searches(request);
  }

  private static boolean searches(LlmRequest request) {
    return request.params().get("web_search_options") != null
        || request.tools().stream()
            .filter(ToolDefinition::isHosted)
            .anyMatch(tool -> SEARCH_TOOL.matcher(tool.name()).lookingAt());
  }

  @Nullable Price price() {
    Price stated = ofReply;
    if (stated != null) {
      return stated;
    }
    String deployed = modelOfDeployment();
    return deployed == null ? ofRequest : billing.priceOfDeployed(deployed);
  }

  void servedBy(String served, long at) {
    String deployed = modelOfDeployment();
    String asked = deployed == null ? model : deployed;
    if (!served.isEmpty() && !served.equals(asked)) {
      ofReply = billing.priceOfReply(asked, served, at).orElse(null);
    }
  }

  /** Returns the picos to hold, which are {@code Long.MAX_VALUE} only if there is no price. */
  long most(long input, long output) {
    Price price = price();
    if (price == null) {
      return Long.MAX_VALUE;
    }
    long fees = searches ? price.picoCost(HELD_SEARCHES) - price.picoCostAtMost(0, 0) : 0;
    return Math.min(price.picoCostAtMost(input, output), Long.MAX_VALUE - 1 - fees) + fees;
  }

  private @Nullable String modelOfDeployment() {
    Site site = trip == null ? null : trip.site();
    return site == null ? null : site.model().orElse(null);
  }
}
