import org.jspecify.annotations.NullMarked;

/** JMH comparisons with the peers, and load experiments. JMH runs them on the class path. */
@NullMarked
module dev.llmbulkhead.benchmarks {
  requires static org.jspecify;
  requires dev.llmbulkhead;
  requires dev.llmbulkhead.httpclient;
  requires dev.llmbulkhead.redis;
  requires dev.llmbulkhead.simulator;
  requires dev.llmbulkhead.wire;
  requires java.logging;
  requires java.management;
  requires java.net.http;
  requires jdk.management;
  requires jdk.net;
  requires jmh.core;

  // The other adapters and their clients.
  requires com.anthropic.client.okhttp;
  requires dev.llmbulkhead.anthropic;
  requires dev.llmbulkhead.bedrock;
  requires dev.llmbulkhead.genai;
  requires dev.llmbulkhead.langchain4j;
  requires dev.llmbulkhead.okhttp;
  requires dev.llmbulkhead.openai;
  requires dev.llmbulkhead.springweb;
  requires langchain4j.core;
  requires langchain4j.http.client.jdk;
  requires langchain4j.open.ai;
  requires openai.java.client.okhttp;
  requires org.reactivestreams;
  requires reactor.core;
  requires software.amazon.awssdk.auth;
  requires software.amazon.awssdk.awscore;
  requires software.amazon.awssdk.core;
  requires software.amazon.awssdk.http.nio.netty;
  requires software.amazon.awssdk.identity.spi;
  requires software.amazon.awssdk.regions;
  requires software.amazon.awssdk.utils;
  requires spring.core;
  requires spring.webflux;

  // The peers.
  requires com.github.benmanes.caffeine;
  requires concurrency.limits.core;
  requires io.github.bucket4j.core;
  requires io.github.resilience4j.bulkhead;
  requires io.github.resilience4j.core;
  requires jtokkit;
  requires langchain4j.community.model.router;
  requires redisson;
  requires tools.jackson.databind;
}
