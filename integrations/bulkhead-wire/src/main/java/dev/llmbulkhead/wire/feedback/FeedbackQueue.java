package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.wire.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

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
    this.headerLimits = this.headers.limits(this.provider);
    if (status < 300 && this.provider.sendsNoLimits()) {
      giveRule();
    }
    headerLimits.forEach(this::add);
  }

  /** Queues what the reply's error, which may be empty, says, and returns the error's code. */
  public String failed(JsonObject error) {
    if (status < 300) {
      headers.forgetWaits();
    }
    ErrorDetails details = new ErrorDetails(error, provider, headers);
    long meaning = details.status(status);
    List<Limit> known = new ArrayList<>(headerLimits);
    if (meaning == 429 || meaning == 413) {
      for (List<Limit> inBody : List.of(headers.limits(provider), details.limits())) {
        for (Limit limit : inBody) {
          if (known.stream().noneMatch(other -> Limits.overlap(limit, other))) {
            known.add(limit);
            add(limit);
          }
        }
      }
    }
    Cause incurable = details.incurable(meaning, known);
    Duration wait = Durations.firstPositive(headers.retryAfter(), details.retryAfter());
    if (incurable != null) {
      add(Feedback.refused(incurable));
    } else if (meaning == 503 || meaning == 529) {
      add(new Feedback.Overloaded(wait));
    } else if (meaning == 429 && headers.forbidsRetry()) {
      // No wait helps, and nothing says that other calls would fare the same.
      add(Feedback.refused(Cause.TOO_LARGE));
    } else if (meaning == 429) {
      wait = Durations.firstPositive(wait, headers.untilReset(provider));
      add(new Feedback.Throttled(wait, details.meter()));
    }
    return details.code(status);
  }

  /** Returns what was queued since the last call. */
  public List<Feedback> take() {
    if (pending.isEmpty()) {
      return List.of();
    }
    List<Feedback> taken = List.copyOf(pending);
    pending.clear();
    return taken;
  }

  private void add(Feedback feedback) {
    giveRule();
    pending.add(feedback);
  }

  private void giveRule() {
    if (!ruleGiven) {
      ruleGiven = true;
      provider.rule(model).map(Feedback::chargedBy).ifPresent(pending::add);
    }
  }
}
