package dev.llmbulkhead.wire;

/** Says why a request's body cannot be read. The message never quotes the body. */
public final class UnreadableBodyException extends IllegalArgumentException {
  UnreadableBodyException(String message) {
    super(message);
  }
}
