import org.jspecify.annotations.NullMarked;

/**
 * Protects the calls of Spring AI, from properties alone. Code meets it at {@link
 * dev.llmbulkhead.spring.Bulkheads} and {@link dev.llmbulkhead.spring.BulkheadAdvisor}.
 */
@NullMarked
module dev.llmbulkhead.spring {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires spring.aop;
  requires spring.beans;
  requires spring.boot;
  requires spring.boot.autoconfigure;
  requires spring.context;
  requires spring.core;
  requires static dev.llmbulkhead.anthropic;
  requires static dev.llmbulkhead.bedrock;
  requires static dev.llmbulkhead.genai;
  requires static dev.llmbulkhead.jdbc;
  requires static dev.llmbulkhead.micrometer;
  requires static dev.llmbulkhead.openai;
  requires static dev.llmbulkhead.redis;
  requires static dev.llmbulkhead.springweb;
  requires static jakarta.servlet;
  requires static micrometer.observation;
  requires static org.reactivestreams;
  requires static reactor.core;
  requires static spring.ai.client.chat;
  requires static spring.ai.commons;
  requires static spring.ai.model;
  requires static spring.boot.actuator;
  requires static spring.boot.actuator.autoconfigure;
  requires static spring.data.redis;
  requires static spring.tx;
  requires static spring.web;
  requires static spring.webflux;

  exports dev.llmbulkhead.spring;

  opens dev.llmbulkhead.spring.actuator to
      spring.beans,
      spring.core,
      spring.web,
      spring.webflux,
      tools.jackson.databind;
  opens dev.llmbulkhead.spring.autoconfigure to
      spring.beans,
      spring.context,
      spring.core;
  opens dev.llmbulkhead.spring.config to
      spring.beans,
      spring.boot,
      spring.core;
  opens dev.llmbulkhead.spring.web to
      spring.beans,
      spring.core,
      spring.web,
      spring.webflux;
}
