package dev.llmbulkhead.http.adapter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** Finds where a JSON object names its model, as its bytes go by. It checks no syntax. */
final class ModelMember {
  private static final String KEY = "model";

  private long at;
  private int depth;
  private boolean inString;
  private boolean escaped;
  private boolean inValue;

  /** How much of the key has matched, or -1 once the name being read is another. */
  private int matched;

  private boolean empty = true;
  private long valueStart = -1;
  private long valueEnd = -1;
  private long objectEnd = -1;

  void accept(ByteBuffer bytes) {
    for (int i = bytes.position(); i < bytes.limit(); i++, at++) {
      if (inString) {
        readString(bytes.get(i));
      } else if (objectEnd < 0) {
        readStructure(bytes.get(i));
      }
    }
  }

  /** Says whether the body was an object that has been seen to its end. */
  boolean isEditable() {
    return objectEnd >= 0;
  }

  /** Returns the edit that makes the body name this model. */
  BodyEdit naming(String model) {
    String value = '"' + RefusalMarks.escaped(model) + '"';
    return valueEnd >= 0
        ? new BodyEdit(valueStart, valueEnd, value.getBytes(UTF_8), at)
        : new BodyEdit(
            objectEnd, objectEnd, ((empty ? "" : ",") + "\"model\":" + value).getBytes(UTF_8), at);
  }

  private void readString(byte next) {
    if (next == '"' && !escaped) {
      inString = false;
      return;
    }
    escaped = !escaped && next == '\\';
    if (!inValue) {
      boolean goesOn = matched >= 0 && matched < KEY.length() && KEY.charAt(matched) == next;
      matched = goesOn ? matched + 1 : -1;
    }
  }

  private void readStructure(byte next) {
    if (depth == 0) {
      // A body that opens with anything else, as a compressed one does, is never editable.
      depth = next == '{' ? 1 : Character.isWhitespace(next) ? 0 : -1;
    } else if (depth > 0) {
      switch (next) {
        case '"' -> inString = true;
        case '{', '[' -> depth++;
        case ':' -> beginValue();
        case ',' -> endValue();
        case '}', ']' -> {
          endValue();
          objectEnd = --depth == 0 ? at : -1;
        }
        default -> {}
      }
    }
  }

  private void beginValue() {
    if (depth == 1) {
      inValue = true;
      empty = false;
      if (matched == KEY.length()) {
        valueStart = at + 1;
      }
    }
  }

  private void endValue() {
    if (depth == 1) {
      if (matched == KEY.length()) {
        valueEnd = valueStart < 0 ? -1 : at;
      }
      inValue = false;
      matched = 0;
    }
  }
}
