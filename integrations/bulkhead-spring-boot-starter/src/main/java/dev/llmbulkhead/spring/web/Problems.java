package dev.llmbulkhead.spring.web;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import java.time.Duration;
import java.util.Locale;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;

/** Words a refusal for a stranger. Its figures tell of other tenants' load, so none is given. */
final class Problems {
  /** Ahead of an application's catch-all advice, unless that has a lower order. */
  static final int ORDER = 0;

  private Problems() {}

  static ResponseEntity<ProblemDetail> replyTo(Rejection rejection) {
    HttpStatus status =
        switch (rejection.reason()) {
          case SHUTDOWN -> HttpStatus.SERVICE_UNAVAILABLE;
          case NO_TENANT -> HttpStatus.FORBIDDEN;
          default -> HttpStatus.TOO_MANY_REQUESTS;
        };
    ProblemDetail problem = ProblemDetail.forStatusAndDetail(status, detail(rejection));
    problem.setProperty("reason", rejection.reason().name().toLowerCase(Locale.ROOT));
    problem.setProperty(
        "retryable", !rejection.neverFits() && rejection.reason() != RejectReason.NO_TENANT);
    // The type is set because the client may have asked for an event stream.
    var reply = ResponseEntity.status(status).contentType(MediaType.APPLICATION_PROBLEM_JSON);
    rejection
        .retryAfter()
        .filter(wait -> !rejection.neverFits())
        .ifPresent(wait -> reply.header(HttpHeaders.RETRY_AFTER, wholeSeconds(wait)));
    return reply.body(problem);
  }

  private static String detail(Rejection rejection) {
    if (rejection.reason() == RejectReason.SHUTDOWN) {
      return "The service is shutting down.";
    }
    if (rejection.reason() == RejectReason.NO_TENANT) {
      return "The service does not know whose request this is.";
    }
    return rejection.neverFits()
        ? "The request is too large for the service's limits."
        : "The service has no capacity for the request now.";
  }

  private static String wholeSeconds(Duration wait) {
    return Long.toString(Math.max(1, wait.minusNanos(1).toSeconds() + 1));
  }
}
