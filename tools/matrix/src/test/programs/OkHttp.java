package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import java.io.IOException;
import okhttp3.Call;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

final class OkHttp implements Client {
  private Call.Factory client;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    client = BulkheadOkHttp.protect(new OkHttpClient(), bulkhead);
    return bulkhead;
  }

  @Override
  public String call() throws IOException {
    return post(CHAT);
  }

  @Override
  public long stream() throws IOException {
    return post(STREAMED_CHAT).lines().count();
  }

  private String post(String json) throws IOException {
    var body = RequestBody.create(json, MediaType.get("application/json"));
    try (Response response =
        client.newCall(new Request.Builder().url(CHAT_URL).post(body).build()).execute()) {
      return response.body().string();
    }
  }
}
