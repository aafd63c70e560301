package dev.llmbulkhead.clients;

import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.io.IOException;
import okhttp3.Call;
import okhttp3.Callback;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

final class BareOkHttpClient extends Client {
  private final Setup setup;
  private final Call.Factory client;
  private final OkHttpClient bare;

  BareOkHttpClient(Setup setup) {
    super(setup);
    this.setup = setup;
    this.bare = new OkHttpClient.Builder().retryOnConnectionFailure(false).build();
    this.client = BulkheadOkHttp.protect(bare, setup.bulkhead());
  }

  @Override
  void call(Ask ask, Answer answer) throws IOException {
    RequestBody body = RequestBody.create(ChatJson.request(ask), MediaType.get("application/json"));
    Call call = client.newCall(request("chat/completions", ask).post(body).build());
    answer.cancelWith(call::cancel);
    if (!async) {
      read(call.execute(), ask, answer);
      return;
    }
    call.enqueue(
        new Callback() {
          @Override
          public void onResponse(Call call, Response response) {
            try {
              read(response, ask, answer);
            } catch (IOException e) {
              answer.end(e);
            }
          }

          @Override
          public void onFailure(Call call, IOException e) {
            answer.end(e);
          }
        });
  }

  private static void read(Response response, Ask ask, Answer answer) throws IOException {
    try (response) {
      if (!response.isSuccessful()) {
        throw new IOException(response.body().string());
      }
      if (!ask.streamed()) {
        answer.whole(ChatJson.text(response.body().string()), null);
        return;
      }
      String line = response.body().source().readUtf8Line();
      while (line != null && ChatJson.line(line, answer)) {
        line = response.body().source().readUtf8Line();
      }
    }
  }

  @Override
  void listModels(Ask ask) throws IOException {
    try (Response response = client.newCall(request("models", ask).build()).execute()) {
      ChatJson.requireOk(response.code());
    }
  }

  private Request.Builder request(String path, Ask ask) {
    Request.Builder request =
        new Request.Builder()
            .url(setup.provider() + "/v1/" + path)
            .header("Authorization", "Bearer " + setup.key());
    ask.headers().forEach(request::header);
    return request;
  }

  @Override
  boolean retries() {
    return false;
  }

  @Override
  void close() {
    bare.dispatcher().executorService().shutdown();
    bare.connectionPool().evictAll();
  }
}
