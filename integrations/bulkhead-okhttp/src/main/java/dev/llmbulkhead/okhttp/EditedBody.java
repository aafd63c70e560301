package dev.llmbulkhead.okhttp;

import dev.llmbulkhead.http.adapter.BodyEdit;
import java.io.IOException;
import okhttp3.MediaType;
import okhttp3.RequestBody;
import okio.BufferedSink;
import okio.Okio;
import org.jspecify.annotations.Nullable;

/** A request's body that is edited as it is sent. */
final class EditedBody extends RequestBody {
  private final RequestBody original;
  private final BodyEdit edit;

  EditedBody(RequestBody original, BodyEdit edit) {
    this.original = original;
    this.edit = edit;
  }

  @Override
  public @Nullable MediaType contentType() {
    return original.contentType();
  }

  @Override
  public long contentLength() {
    return edit.length();
  }

  @Override
  public boolean isOneShot() {
    return original.isOneShot();
  }

  @Override
  public void writeTo(BufferedSink sink) throws IOException {
    BufferedSink editing = Okio.buffer(Okio.sink(edit.onto(sink.outputStream())));
    original.writeTo(editing);
    editing.emit();
  }
}
