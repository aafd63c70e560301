package dev.llmbulkhead.spring.web;

import dev.llmbulkhead.BulkheadRejectedException;
import org.springframework.core.annotation.Order;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;

/** Answers a refusal that leaves a controller of WebFlux, however it is wrapped. */
@ControllerAdvice
@Order(Problems.ORDER)
public final class ReactiveRefusals {
  ReactiveRefusals() {}

  @ExceptionHandler
  ResponseEntity<ProblemDetail> answer(
      BulkheadRejectedException refusal, ServerHttpResponse response) {
    if (response.isCommitted()) {
      // A stream has begun, and can only be broken off.
      throw refusal;
    }
    return Problems.replyTo(refusal.rejection());
  }
}
