package dev.llmbulkhead.spring.web;

import static java.lang.System.Logger.Level.WARNING;

import jakarta.servlet.http.HttpServletResponse;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;

/**
 * Answers a caller whose class the bulkhead does not have. A bulkhead throws a plain {@link
 * IllegalArgumentException} for that, so this comes after all of the application's advice, and
 * passes any other on.
 */
public final class UnknownClasses {
  private static final System.Logger LOG = System.getLogger(UnknownClasses.class.getName());
  private static final long BETWEEN_WARNINGS = Duration.ofMinutes(1).toNanos();
  private static final Pattern MESSAGE =
      Pattern.compile("(?s)class is '(.*)', but must be (one of \\[.*|unset: bulkhead .*)");

  private final AtomicLong nextWarning = new AtomicLong(System.nanoTime());

  private UnknownClasses() {}

  /** The advice for Spring MVC. */
  @ControllerAdvice
  public static final class Servlet {
    private final UnknownClasses classes = new UnknownClasses();

    Servlet() {}

    @ExceptionHandler(IllegalArgumentException.class)
    ResponseEntity<ProblemDetail> answer(Exception thrown, HttpServletResponse response)
        throws Exception {
      return classes.answer(thrown, response.isCommitted());
    }
  }

  /** The advice for WebFlux. */
  @ControllerAdvice
  public static final class Reactive {
    private final UnknownClasses classes = new UnknownClasses();

    Reactive() {}

    @ExceptionHandler(IllegalArgumentException.class)
    ResponseEntity<ProblemDetail> answer(Exception thrown, ServerHttpResponse response)
        throws Exception {
      return classes.answer(thrown, response.isCommitted());
    }
  }

  private ResponseEntity<ProblemDetail> answer(Exception thrown, boolean hasBegun)
      throws Exception {
    Throwable cause = NestedExceptionUtils.getMostSpecificCause(thrown);
    Matcher said = MESSAGE.matcher(String.valueOf(cause.getMessage()));
    if (hasBegun || thrown instanceof ErrorResponse || !said.matches()) {
      throw thrown;
    }
    warn(said.group(1), said.group(2));
    return Problems.start(HttpStatus.FORBIDDEN)
        .body(
            Problems.problem(
                HttpStatus.FORBIDDEN,
                "The service has no such class of caller.",
                "unknown_class",
                false));
  }

  /** It may as well be a slip in the application's own resolver, which a 403 alone would hide. */
  private void warn(String name, String rule) {
    long now = System.nanoTime();
    long due = nextWarning.get();
    if (now - due >= 0 && nextWarning.compareAndSet(due, now + BETWEEN_WARNINGS)) {
      LOG.log(
          WARNING,
          "A caller got a 403, since its class is '%.100s', but must be %s"
              .formatted(name, rule)
              .replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?"));
    }
  }
}
