package dev.llmbulkhead.http.adapter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.http.ProviderReply;
import dev.llmbulkhead.quota.Feedback;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** Passes a reply's feedback through the application's classifier, on its way to the bulkhead. */
final class FeedbackRelay {
  static final int MAX_ERROR_BYTES = 64 << 10;

  private final Function<ProviderReply, List<Feedback>> classifier;
  private final Consumer<Feedback> bulkhead;
  private final int status;
  private final Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final ByteArrayOutputStream errorBody = new ByteArrayOutputStream();

  FeedbackRelay(
      Function<ProviderReply, List<Feedback>> classifier,
      Consumer<Feedback> bulkhead,
      int status,
      Map<String, ? extends List<String>> headers) {
    this.classifier = classifier;
    this.bulkhead = bulkhead;
    this.status = status;
    this.headers.putAll(headers);
  }

  /** The classifier sees an error only once, with its body. */
  boolean awaitsBody() {
    return status >= 400;
  }

  void accept(ByteBuffer bytes) {
    if (awaitsBody()) {
      byte[] piece = new byte[Math.min(bytes.remaining(), MAX_ERROR_BYTES - errorBody.size())];
      bytes.get(bytes.position(), piece);
      errorBody.writeBytes(piece);
    }
  }

  void pass(List<Feedback> read) {
    var reply =
        new ProviderReply(
            status,
            Collections.unmodifiableMap(headers),
            errorBody.toString(UTF_8),
            List.copyOf(read));
    List<Feedback> decided = read;
    try {
      decided = List.copyOf(classifier.apply(reply));
    } catch (RuntimeException e) {
      // Its message may quote the reply, and so the prompt.
      System.getLogger("dev.llmbulkhead")
          .log(
              System.Logger.Level.WARNING,
              "The function given to HttpBulkhead.withFeedback threw {0} on a reply of status {1}",
              e.getClass().getName(),
              status);
    }
    decided.forEach(bulkhead);
  }
}
