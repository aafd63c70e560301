import org.jspecify.annotations.NullMarked;

/**
 * Protects Spring's HTTP clients. See {@link dev.llmbulkhead.springweb.BulkheadRestClient} and
 * {@link dev.llmbulkhead.springweb.BulkheadWebClient}.
 */
@NullMarked
module dev.llmbulkhead.springweb {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive spring.web;
  requires java.net.http;
  requires jdk.unsupported;
  requires spring.core;

  // Only WebClient needs these.
  requires static org.reactivestreams;
  requires static reactor.core;
  requires static spring.webflux;

  exports dev.llmbulkhead.springweb;
}
