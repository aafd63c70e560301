import org.jspecify.annotations.NullMarked;

/** Protects LangChain4j's models. See {@link dev.llmbulkhead.langchain4j.BulkheadLangChain4j}. */
@NullMarked
module dev.llmbulkhead.langchain4j {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead.http;
  requires transitive java.net.http;
  requires transitive langchain4j.core;
  requires transitive langchain4j.http.client;
  requires dev.llmbulkhead.httpclient;
  requires langchain4j.http.client.jdk;

  exports dev.llmbulkhead.langchain4j;

  uses dev.langchain4j.spi.ExecutorProvider;
}
