package dev.llmbulkhead.spring.web;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.usage.Account;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;

/** Words a refusal for a stranger. Its figures tell of other tenants' load, so none is given. */
final class Problems {
  /** Ahead of an application's catch-all advice, unless that has a lower order. */
  static final int ORDER = 0;

  /** Stores try to reconnect more often than this. */
  private static final Duration AFTER_OUTAGE = Duration.ofSeconds(5);

  private Problems() {}

  static ResponseEntity<ProblemDetail> replyTo(Rejection rejection) {
    HttpStatus status = status(rejection);
    String reason = rejection.reason().name().toLowerCase(Locale.ROOT);
    boolean retryable = !rejection.neverFits() && rejection.reason() != RejectReason.NO_TENANT;
    var reply = start(status);
    rejection
        .retryAfter()
        .or(() -> Optional.of(AFTER_OUTAGE).filter(wait -> isOutage(rejection)))
        .filter(wait -> !rejection.neverFits())
        .ifPresent(wait -> reply.header(HttpHeaders.RETRY_AFTER, wholeSeconds(wait)));
    return reply.body(problem(status, detail(rejection), reason, retryable));
  }

  /** The type is set because the client may have asked for an event stream. */
  static ResponseEntity.BodyBuilder start(HttpStatus status) {
    return ResponseEntity.status(status).contentType(MediaType.APPLICATION_PROBLEM_JSON);
  }

  static ProblemDetail problem(HttpStatus status, String detail, String reason, boolean retryable) {
    ProblemDetail problem = ProblemDetail.forStatusAndDetail(status, detail);
    problem.setProperty("reason", reason);
    problem.setProperty("retryable", retryable);
    return problem;
  }

  /** Money that has run out for all, and a store that is lost, are none of the caller's doing. */
  private static HttpStatus status(Rejection rejection) {
    boolean tenantsOwn = rejection.constraint().orElse(null) == Constraint.TENANT;
    return switch (rejection.reason()) {
      case SHUTDOWN, NO_DEPLOYMENT -> HttpStatus.SERVICE_UNAVAILABLE;
      case NO_TENANT -> HttpStatus.FORBIDDEN;
      case NO_PRICE -> HttpStatus.INTERNAL_SERVER_ERROR;
      case SPEND_LIMIT ->
          tenantsOwn ? HttpStatus.TOO_MANY_REQUESTS : HttpStatus.SERVICE_UNAVAILABLE;
      default ->
          isOutage(rejection) ? HttpStatus.SERVICE_UNAVAILABLE : HttpStatus.TOO_MANY_REQUESTS;
    };
  }

  private static boolean isOutage(Rejection rejection) {
    return rejection.constraint().orElse(null) == Constraint.USAGE_OUTAGE;
  }

  private static String detail(Rejection rejection) {
    boolean ownAllowance =
        rejection.balance().filter(had -> had.account().kind() == Account.Kind.TENANT).isPresent();
    return switch (rejection.reason()) {
      case SHUTDOWN -> "The service is shutting down.";
      case NO_TENANT -> "The service does not know whose request this is.";
      case NO_DEPLOYMENT -> "The service has no deployment that can take this request.";
      case NO_PRICE -> "The service is not set up for the model of this request.";
      default -> {
        if (rejection.neverFits()) {
          yield "The request is too large for the service's limits.";
        }
        yield ownAllowance
            ? "Your allowance has no room for the request now."
            : "The service has no capacity for the request now.";
      }
    };
  }

  private static String wholeSeconds(Duration wait) {
    return Long.toString(Math.max(1, wait.minusNanos(1).toSeconds() + 1));
  }
}
