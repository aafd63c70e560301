package dev.llmbulkhead.http.adapter;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Keeps a request from asking for a reply whose usage could not be read, such as one in Brotli. */
final class Encodings {
  private static final Pattern READABLE =
      Pattern.compile("(?:(?:x-)?gzip|deflate|identity)(?:;.*)?");
  private static final Pattern DECLINED = Pattern.compile(".*;q=0(?:\\.0*)?");
  private static final Pattern SIGNED = Pattern.compile("SignedHeaders=[^,]*accept-encoding");

  private Encodings() {}

  /** Returns a narrower {@code Accept-Encoding}, if these headers need one and can have it. */
  static Optional<String> narrowed(Map<String, List<String>> headers) {
    String asked = valueOf(RequestHead.ACCEPT_ENCODING, headers);
    if (asked.isEmpty()) {
      return Optional.empty();
    }
    List<String> kept = new ArrayList<>();
    boolean narrower = false;
    for (String coding : asked.toLowerCase(Locale.ROOT).replaceAll("\\s", "").split(",", -1)) {
      if (READABLE.matcher(coding).matches() || isDeclined(coding)) {
        kept.add(coding);
      } else {
        narrower |= !coding.isEmpty();
      }
    }
    if (!narrower || SIGNED.matcher(valueOf("authorization", headers)).find()) {
      return Optional.empty();
    }
    if (kept.stream().allMatch(Encodings::isDeclined)) {
      // Every client takes a plain reply, unless it says that it does not.
      return kept.stream().anyMatch(it -> it.startsWith("identity") || it.startsWith("*"))
          ? Optional.empty()
          : Optional.of("identity");
    }
    return Optional.of(String.join(", ", kept));
  }

  private static boolean isDeclined(String coding) {
    return DECLINED.matcher(coding).matches();
  }

  private static String valueOf(String name, Map<String, List<String>> headers) {
    String value = "";
    for (Map.Entry<String, List<String>> header : headers.entrySet()) {
      if (name.equalsIgnoreCase(header.getKey())) {
        value += "," + String.join(",", header.getValue());
      }
    }
    return value;
  }
}
