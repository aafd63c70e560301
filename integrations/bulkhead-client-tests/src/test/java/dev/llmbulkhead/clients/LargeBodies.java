package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.springframework.core.io.FileSystemResource;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** Queues large requests in a JVM with a small heap, and prints what each kept while it waited. */
final class LargeBodies {
  /** Sends a file, and returns how many bytes the server got. */
  private interface Sender {
    String send(Path body) throws Exception;
  }

  private final LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 1).maxQueue(100).build();
  private final HttpBulkhead routes =
      HttpBulkhead.byModel(model -> model.equals("gpt-4o") ? bulkhead : null);
  private final HttpClient bare =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final HttpClient jdk = BulkheadHttpClient.protect(bare, routes);
  private final okhttp3.Call.Factory okHttp = BulkheadOkHttp.protect(new OkHttpClient(), routes);
  private final RestClient rest =
      RestClient.builder()
          .requestFactory(
              BulkheadRestClient.requestFactory(new JdkClientHttpRequestFactory(bare), routes))
          .build();
  private final URI uri;

  private LargeBodies(URI uri) {
    this.uri = uri;
  }

  public static void main(String[] arguments) throws Exception {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            long size = exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
            exchange.getResponseHeaders().add("size", Long.toString(size));
            exchange.sendResponseHeaders(200, -1);
          }
        });
    server.start();
    try {
      int port = server.getAddress().getPort();
      new LargeBodies(URI.create("http://127.0.0.1:" + port + "/v1/chat/completions"))
          .run(Path.of(arguments[0]));
    } finally {
      server.stop(0);
    }
  }

  private void run(Path folder) throws Exception {
    Path small = body(folder, 100_000);
    Path medium = body(folder, 4_000_000);
    Path huge = body(folder, 100_000_000);
    Sender jdkFile = file -> viaJdk(BodyPublishers.ofFile(file));
    Sender jdkStream = file -> viaJdk(BodyPublishers.ofInputStream(() -> open(file)));
    List<Sender> fromFiles = List.of(jdkFile, this::viaOkHttp, this::viaRestClient);

    queue("warm-up", small, 4, List.of(jdkFile, jdkStream, this::viaOkHttp, this::viaRestClient));
    queue("streams", small, 100, List.of(jdkStream));
    queue("files", medium, 100, fromFiles);
    queue("huge", huge, 1, List.of(jdkFile));
  }

  private void queue(String name, Path body, int count, List<Sender> senders) throws Exception {
    List<Future<String>> sizes = new ArrayList<>();
    ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
    try (Permit _ = bulkhead.acquire(Scenario.OUTER).orElseThrow()) {
      long before = heapInUse();
      for (int i = 0; i < count; i++) {
        Sender sender = senders.get(i % senders.size());
        sizes.add(threads.submit(() -> sender.send(body)));
      }
      while (bulkhead.stats().pending() < count && sizes.stream().noneMatch(Future::isDone)) {
        Thread.sleep(5);
      }
      double copies = (heapInUse() - before) / (double) count / Files.size(body);
      System.out.println(name + "=" + copies);
    }
    for (Future<String> size : sizes) {
      if (Long.parseLong(size.get()) != Files.size(body)) {
        throw new AssertionError(name + ": the server got " + size.get() + " bytes");
      }
    }
  }

  private String viaJdk(BodyPublisher body) throws Exception {
    HttpRequest request = HttpRequest.newBuilder(uri).POST(body).build();
    return jdk.send(request, BodyHandlers.discarding()).headers().firstValue("size").orElseThrow();
  }

  private String viaOkHttp(Path file) throws IOException {
    RequestBody body = RequestBody.create(file.toFile(), null);
    Request request = new Request.Builder().url(uri.toString()).post(body).build();
    try (Response reply = okHttp.newCall(request).execute()) {
      return reply.header("size");
    }
  }

  private String viaRestClient(Path file) {
    var reply = rest.post().uri(uri).body(new FileSystemResource(file)).retrieve();
    return reply.toBodilessEntity().getHeaders().getFirst("size");
  }

  /** The curly quote doubles the text's size as a string, and the model comes last. */
  private static Path body(Path folder, int bytes) throws IOException {
    Path file = folder.resolve(bytes + ".json");
    String kilobyte = "word ".repeat(200);
    try (Writer out = Files.newBufferedWriter(file, UTF_8)) {
      out.write("{\"messages\":[{\"role\":\"user\",\"content\":\"It’s ");
      for (int i = 0; i < bytes / kilobyte.length(); i++) {
        out.write(kilobyte);
      }
      out.write("\"}],\"model\":\"gpt-4o\"}");
    }
    return file;
  }

  private static InputStream open(Path file) {
    try {
      return Files.newInputStream(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long heapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
