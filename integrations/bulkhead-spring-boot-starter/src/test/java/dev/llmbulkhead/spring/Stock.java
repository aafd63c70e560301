package dev.llmbulkhead.spring;

import org.springframework.ai.tool.annotation.Tool;

/** A tool, which the simulated provider calls once if it is offered. */
record Stock(Runnable whenCalled) {
  @Tool(description = "Counts what is in stock")
  String count() {
    whenCalled.run();
    return "7";
  }
}
