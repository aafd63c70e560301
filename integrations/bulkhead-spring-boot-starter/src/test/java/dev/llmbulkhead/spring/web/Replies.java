package dev.llmbulkhead.spring.web;

import dev.llmbulkhead.Rejection;
import org.springframework.http.ResponseEntity;

/** Gives tests the reply to a refusal without a web server. */
public final class Replies {
  private Replies() {}

  public static ResponseEntity<?> to(Rejection rejection) {
    return Problems.replyTo(rejection);
  }
}
