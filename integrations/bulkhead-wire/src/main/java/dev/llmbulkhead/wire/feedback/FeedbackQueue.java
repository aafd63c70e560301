package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.wire.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One reply's feedback, in the order that a bulkhead wants: rule, limits, verdict. */
public final class FeedbackQueue {
  private final List<Feedback> pending = new ArrayList<>();
  private final int status;
  private final ReplyHeaders headers;
  private final Provider provider;
  private final String model;
  private final List<Limit> headerLimits;
  private boolean ruleGiven;

  /** Queues what the headers say. */
  public FeedbackQueue(
      Provider provider, String model, int status, Map<String, ? extends List<String>> headers) {
    this.status = status;
    this.headers = new ReplyHeaders(headers);
    this.provider = provider.orAsShownBy(this.headers);
    this.model = model;
    this.headerLimits = HeaderLimits.read(this.headers, this.provider);
    headerLimits.forEach(this::add);
  }

  /** Queues what the reply's error, which may be empty, says, and returns the error's code. */
  public String failed(JsonObject error) {
    ErrorDetails details = new ErrorDetails(error);
    long meaning = details.status(status);
    Cause incurable = meaning == 402 ? Cause.SPEND_CAP : details.incurable();
    for (Limit limit : details.limits()) {
      if (headerLimits.stream().noneMatch(known -> known.meter() == limit.meter())) {
        add(limit);
      }
    }
    if (incurable != null) {
      add(Feedback.refused(incurable));
    } else if (meaning == 503 || meaning == 529) {
      add(new Feedback.Overloaded(retryAfter(details)));
    } else if (meaning == 429 && !headers.text("x-should-retry").equalsIgnoreCase("false")) {
      add(new Feedback.Throttled(retryAfter(details), details.meter()));
    }
    return details.code(status);
  }

  /** Returns what was queued since the last call. */
  public List<Feedback> take() {
    List<Feedback> taken = List.copyOf(pending);
    pending.clear();
    return taken;
  }

  private @Nullable Duration retryAfter(ErrorDetails details) {
    // Anthropic sends retry-after with successes too, where it means nothing.
    if (status < 300) {
      return details.retryAfter();
    }
    Duration wait = headers.span("retry-after-ms", "ms");
    wait = wait != null ? wait : headers.span("retry-after", "s");
    return wait != null ? wait : details.retryAfter();
  }

  private void add(Feedback feedback) {
    if (!ruleGiven) {
      ruleGiven = true;
      provider.rule(model).map(Feedback::chargedBy).ifPresent(pending::add);
    }
    pending.add(feedback);
  }
}
