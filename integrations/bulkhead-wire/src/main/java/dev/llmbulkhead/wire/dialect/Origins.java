package dev.llmbulkhead.wire.dialect;

import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.StateId;
import dev.llmbulkhead.request.StateId.Kind;
import dev.llmbulkhead.wire.json.JsonObject;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which model made a reply, and what the provider keeps of it. Each fact is given out once. */
public final class Origins {
  private static final int MAX_IDS = 256;
  private static final int MAX_CHARS = 512;

  private String model = "";
  private @Nullable Set<StateId> known;
  private List<StateId> untaken = List.of();
  private boolean hasNews;

  /** Notes the model, if the fields name it under this path. The first name stands. */
  void model(JsonObject fields, String path) {
    if (model.isEmpty() && fields.get(path) instanceof String name && isName(name)) {
      model = name;
      hasNews = true;
    }
  }

  /** Returns the model, or "" if none has been named. */
  public String modelName() {
    return model;
  }

  /** Notes the ids under a path: one, or all that were collected there. */
  void created(Kind kind, JsonObject fields, String path) {
    Object value = fields.get(path);
    if (value instanceof List<?> ids) {
      ids.forEach(id -> created(kind, id));
    } else {
      created(kind, value);
    }
  }

  private void created(Kind kind, @Nullable Object value) {
    if (!(value instanceof String text) || !isName(text)) {
      return;
    }
    if (known == null) {
      known = new LinkedHashSet<>();
    }
    StateId id = kind == Kind.ENCRYPTED ? StateId.ofEncrypted(text) : new StateId(kind, text);
    if (known.size() < MAX_IDS && known.add(id)) {
      untaken = untaken.isEmpty() ? new ArrayList<>() : untaken;
      untaken.add(id);
      hasNews = true;
    }
  }

  private static boolean isName(String text) {
    return text.length() <= MAX_CHARS && !text.isBlank();
  }

  /** Returns the model with the ids that have come since the last call, if anything has. */
  public Optional<Feedback.Served> take() {
    if (!hasNews) {
      return Optional.empty();
    }
    var news = new Feedback.Served(model, untaken);
    untaken = List.of();
    hasNews = false;
    return Optional.of(news);
  }
}
