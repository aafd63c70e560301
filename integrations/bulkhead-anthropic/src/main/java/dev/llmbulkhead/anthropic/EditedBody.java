package dev.llmbulkhead.anthropic;

import com.anthropic.core.http.HttpRequestBody;
import dev.llmbulkhead.http.adapter.BodyEdit;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** A request's body that is edited as it is sent. */
record EditedBody(HttpRequestBody original, BodyEdit edit) implements HttpRequestBody {
  @Override
  public void writeTo(OutputStream out) {
    original.writeTo(edit.onto(out));
  }

  @Override
  public @Nullable String contentType() {
    return original.contentType();
  }

  @Override
  public long contentLength() {
    return edit.length();
  }

  @Override
  public boolean repeatable() {
    return true;
  }

  @Override
  public void close() {
    original.close();
  }
}
