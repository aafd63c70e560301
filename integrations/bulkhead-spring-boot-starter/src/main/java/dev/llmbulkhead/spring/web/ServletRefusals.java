package dev.llmbulkhead.spring.web;

import dev.llmbulkhead.BulkheadRejectedException;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.core.annotation.Order;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;

/** Answers a refusal that leaves a controller of Spring MVC, however it is wrapped. */
@ControllerAdvice
@Order(Problems.ORDER)
public final class ServletRefusals {
  ServletRefusals() {}

  @ExceptionHandler
  ResponseEntity<ProblemDetail> answer(
      BulkheadRejectedException refusal, HttpServletResponse response) {
    if (response.isCommitted()) {
      // A stream has begun, and can only be broken off.
      throw refusal;
    }
    return Problems.replyTo(refusal.rejection());
  }
}
