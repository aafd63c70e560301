package dev.llmbulkhead.test;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A permit of no bulkhead, which records what your code does with it. Pass it where a {@link
 * Permit} or a {@link dev.llmbulkhead.Call} is wanted. It is thread-safe, and answers as a bulkhead
 * without a budget does.
 *
 * {@snippet :
 * var permit = new RecordingPermit();
 * summarise(permit);
 * assert permit.isReleased() && permit.usage().isPresent();
 * }
 */
public final class RecordingPermit implements Permit {
  private final String id = UUID.randomUUID().toString();
  private final LlmRequest request;
  private final CallOptions options;
  private final List<TokenUsage> reports = new ArrayList<>();
  private final List<Feedback> feedback = new ArrayList<>();
  private boolean released;

  /** Creates the permit of a short request with default options. */
  public RecordingPermit() {
    this(LlmRequest.builder().user("Hello").maxTokens(100).build(), CallOptions.defaults());
  }

  /**
   * Creates the permit of a call. The options give it its tenant, class, priority and reservation,
   * and its deployment if they name one. Without a reservation it has 100 tokens of input.
   */
  public RecordingPermit(LlmRequest request, CallOptions options) {
    this.request = Objects.requireNonNull(request, "request");
    this.options = Objects.requireNonNull(options, "options");
  }

  /** Returns whether it has been released or closed. */
  public synchronized boolean isReleased() {
    return released;
  }

  /** Returns the usage that it was last told, up to and with its release. */
  public synchronized Optional<TokenUsage> usage() {
    return reports.isEmpty() ? Optional.empty() : Optional.of(reports.getLast());
  }

  /** Returns the feedback that it has been given, in order. */
  public synchronized List<Feedback> feedback() {
    return List.copyOf(feedback);
  }

  @Override
  public synchronized void feedback(Feedback news) {
    feedback.add(Objects.requireNonNull(news, "feedback"));
  }

  @Override
  public synchronized long release(@Nullable TokenUsage usage) {
    if (usage != null) {
      reportUsage(usage);
    }
    released = true;
    return 0;
  }

  @Override
  public synchronized UsageReport reportUsage(TokenUsage usage) {
    Objects.requireNonNull(usage, "usage");
    if (!released) {
      reports.add(usage);
    }
    long consumed = usage().map(TokenUsage::total).orElse(0L);
    return new UsageReport(reports.size(), 0, 0, consumed, 0, 0, false);
  }

  @Override
  public UsageReport reportProgress(TokenUsage usage, long remainingOutput, long safetyMargin) {
    return reportUsage(usage);
  }

  @Override
  public boolean abandonBorrowedConcurrency() {
    return false;
  }

  @Override
  public String id() {
    return id;
  }

  @Override
  public LlmRequest request() {
    return request;
  }

  @Override
  public Reservation reservation() {
    return options.reservation().orElse(Reservation.of(100, request.maxTokens().orElse(0)));
  }

  @Override
  public long revision() {
    return 0;
  }

  @Override
  public Optional<String> admissionClass() {
    return options.admissionClass();
  }

  @Override
  public Optional<String> tenant() {
    return options.tenant();
  }

  @Override
  public Optional<String> deployment() {
    return options.deployments().flatMap(names -> names.stream().findFirst());
  }

  @Override
  public Priority priority() {
    return options.priority();
  }

  @Override
  public boolean borrowedSlot() {
    return false;
  }

  @Override
  public long borrowedTokens() {
    return 0;
  }

  @Override
  public Optional<Rejection> bypassed() {
    return Optional.empty();
  }
}
