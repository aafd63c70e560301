package dev.llmbulkhead.spring.actuator;

import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.server.ServerWebInputException;

/**
 * Gives a reason with the 400 for a body that never reaches the endpoint, under Spring MVC and
 * WebFlux. It sees only Boot's own handlers, and after the application's advice.
 */
@ControllerAdvice(basePackages = "org.springframework.boot")
public final class UnreadableBodies {
  UnreadableBodies() {}

  @ExceptionHandler({HttpMessageNotReadableException.class, ServerWebInputException.class})
  ResponseEntity<BulkheadsEndpoint.Failure> answer(
      RuntimeException unreadable, HandlerMethod handler) {
    // Only this tells whose operation it is, as the endpoint's path can be changed.
    if (!handler.toString().contains("'" + BulkheadsEndpoint.ID)) {
      throw unreadable;
    }
    return ResponseEntity.badRequest()
        .contentType(MediaType.APPLICATION_JSON)
        .body(
            new BulkheadsEndpoint.Failure(
                "The body must be one JSON object of texts, numbers and booleans, such as"
                    + " {\"maxConcurrent\": 40}. Give several limits as one text, with commas"));
  }
}
