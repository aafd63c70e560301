package dev.llmbulkhead.bedrock;

import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestAdmitter;
import dev.llmbulkhead.http.adapter.RequestHead;
import dev.llmbulkhead.http.adapter.StreamTransport;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.http.ExecutableHttpRequest;
import software.amazon.awssdk.http.HttpExecuteRequest;
import software.amazon.awssdk.http.HttpExecuteResponse;
import software.amazon.awssdk.http.SdkHttpClient;

/** The blocking client's HTTP client, which the SDK calls once for each attempt. */
record AdmittingClient(SdkHttpClient http, RequestAdmitter admitter, SdkCalls calls)
    implements SdkHttpClient {

  @Override
  public ExecutableHttpRequest prepareRequest(HttpExecuteRequest request) {
    return new Exchange(request);
  }

  @Override
  public String clientName() {
    return http.clientName();
  }

  @Override
  public void close() {
    http.close();
  }

  private final class Exchange extends StreamTransport<HttpExecuteResponse, IOException>
      implements ExecutableHttpRequest {
    private final HttpExecuteRequest given;
    private final SignedRequest request;
    private volatile boolean aborted;
    private volatile @Nullable ExecutableHttpRequest sent;

    Exchange(HttpExecuteRequest given) {
      this.given = given;
      this.request = calls.take(given.httpRequest());
    }

    @Override
    public HttpExecuteResponse call() throws IOException {
      return admitter.send(this);
    }

    /** The SDK's timeouts also interrupt the thread, which is what ends a wait. */
    @Override
    public void abort() {
      aborted = true;
      abortSend();
    }

    private void abortSend() {
      ExecutableHttpRequest underWay = sent;
      if (underWay != null) {
        underWay.abort();
      }
    }

    @Override
    public RequestHead head() {
      return request.head();
    }

    @Override
    public void readBody(Payload into) throws IOException {
      request.readBody(into);
    }

    @Override
    public boolean canRetarget() {
      return request.canRetarget();
    }

    @Override
    public void retarget(Destination destination) {
      request.retarget(destination);
    }

    @Override
    public HttpExecuteResponse pass() throws IOException {
      ExecutableHttpRequest prepared =
          http.prepareRequest(
              HttpExecuteRequest.builder()
                  .request(request.toSend(request.needsSigning()))
                  .contentStreamProvider(given.contentStreamProvider().orElse(null))
                  .metricCollector(given.metricCollector().orElse(null))
                  .build());
      sent = prepared;
      if (aborted) {
        throw new InterruptedIOException("The request was aborted");
      }
      return prepared.call();
    }

    @Override
    protected int status(HttpExecuteResponse reply) {
      return reply.httpResponse().statusCode();
    }

    @Override
    protected Map<String, List<String>> headers(HttpExecuteResponse reply) {
      return reply.httpResponse().headers();
    }

    @Override
    protected InputStream body(HttpExecuteResponse reply) {
      return reply.responseBody().orElseGet(AbortableInputStream::createEmpty);
    }

    @Override
    protected void close(HttpExecuteResponse reply) {
      try {
        body(reply).close();
      } catch (IOException broken) {
        abortSend();
      }
    }

    @Override
    protected Runnable sendBreaker() {
      return this::abort;
    }

    @Override
    protected Runnable readBreaker(HttpExecuteResponse reply) {
      return this::abortSend;
    }

    @Override
    protected HttpExecuteResponse withBody(HttpExecuteResponse reply, InputStream body) {
      return HttpExecuteResponse.builder()
          .response(reply.httpResponse())
          .responseBody(AbortableInputStream.create(body, this))
          .build();
    }
  }
}
