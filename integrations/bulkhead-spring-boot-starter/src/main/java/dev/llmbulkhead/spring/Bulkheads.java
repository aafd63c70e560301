package dev.llmbulkhead.spring;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.HttpBulkhead;
import java.util.Map;

/**
 * The bulkheads under {@code llm-bulkhead.bulkheads}. This is a bean, and so is each bulkhead, with
 * its name as its qualifier.
 */
public interface Bulkheads {
  /** Returns the bulkheads by name. */
  Map<String, LlmBulkhead> all();

  /**
   * Returns one bulkhead.
   *
   * @throws IllegalArgumentException if none has this name
   */
  LlmBulkhead get(String name);

  /** Returns the choice of a bulkhead by model, for adapting a client other than Spring AI's. */
  HttpBulkhead routes();

  /**
   * Sends the calls of a Spring AI model that is not a bean through these bulkheads. Doing so again
   * changes nothing.
   *
   * @param model a chat or embedding model that is not in use yet
   * @return the same model
   * @throws IllegalArgumentException if it has no client that there is an adapter for
   */
  <M> M protect(M model);
}
