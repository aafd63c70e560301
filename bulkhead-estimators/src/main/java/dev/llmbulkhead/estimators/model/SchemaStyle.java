package dev.llmbulkhead.estimators.model;

import java.util.Set;

/**
 * The ways in which providers show a JSON Schema to the model. Each rewrites a schema, in one pass
 * and whatever its layout, as text that costs about as much. Broken JSON is rewritten as far as it
 * goes.
 */
public enum SchemaStyle {
  /** The JSON itself, with one space after each comma and colon. */
  SPACED_JSON {
    @Override
    void punctuation(char c, StringBuilder out) {
      out.append(c).append(c == ',' || c == ':' ? " " : "");
    }
  },

  /** The JSON itself, with no spaces. */
  COMPACT_JSON,

  /** Like a TypeScript type: names, types and descriptions, with few of the schema's keywords. */
  TYPESCRIPT {
    @Override
    void punctuation(char c, StringBuilder out) {}

    @Override
    void value(String key, String json, int from, int to, boolean quoted, StringBuilder out) {
      switch (key) {
        case "required", "additionalProperties", "$schema", "strict" -> {}
        case "description", "title" -> out.append("// ").append(json, from, to).append('\n');
        case "enum", "const" -> out.append(" | \"").append(json, from, to).append('"');
        case "type" -> {
          if (!json.startsWith("object", from)) {
            out.append(' ').append(json, from, to).append(",\n");
          }
        }
        default -> out.append(" // ").append(key).append(": ").append(json, from, to).append('\n');
      }
    }

    @Override
    void key(String key, StringBuilder out) {
      if (key.equals("properties")) {
        out.append(" {\n");
      } else if (!KEYWORDS.contains(key)) {
        out.append(key).append(':');
      }
    }
  },

  /** Bare keys, and a special token on each side of a string. */
  DECLARATION {
    @Override
    public String rewrite(String json, int length) {
      String text = super.rewrite(json, length);
      return text.length() < 64 && text.contains("properties:{}") ? "" : text;
    }

    @Override
    void key(String key, StringBuilder out) {
      out.append(key);
    }

    @Override
    void value(String key, String json, int from, int to, boolean quoted, StringBuilder out) {
      String mark = quoted ? "\n" : ""; // Like the special token, a line end merges with nothing.
      out.append(mark).append(json, from, to).append(mark);
    }
  },

  /** Nothing: the schema steers the sampling, and the model never reads it. */
  UNSEEN {
    @Override
    public String rewrite(String json, int length) {
      return "";
    }
  },

  /** Names and values alone, with neither keywords nor punctuation. */
  BARE_WORDS {
    @Override
    void punctuation(char c, StringBuilder out) {}

    @Override
    void value(String key, String json, int from, int to, boolean quoted, StringBuilder out) {
      if (quoted) {
        out.append(' ').append(json, from, to);
      }
    }

    @Override
    void key(String key, StringBuilder out) {
      if (!KEYWORDS.contains(key)) {
        out.append(' ').append(key);
      }
    }
  };

  private static final Set<String> KEYWORDS =
      Set.of(
          ("type properties required description title enum const items additionalProperties anyOf"
                  + " oneOf allOf default format pattern minimum maximum minLength maxLength"
                  + " minItems maxItems nullable strict $schema $ref $defs definitions")
              .split(" ", -1));

  /** Returns the text for the first {@code length} characters of a schema. */
  public String rewrite(String json, int length) {
    StringBuilder out = new StringBuilder(length + length / 8);
    String key = "";
    for (int i = 0; i < length; ) {
      char c = json.charAt(i);
      if (c <= ' ') {
        i++;
      } else if (isPunctuation(c)) {
        punctuation(c, out);
        i++;
      } else if (c == '"') {
        int end = stringEnd(json, i + 1, length);
        if (colonFollows(json, end + 1)) {
          key = json.substring(i + 1, end);
          key(key, out);
        } else {
          value(key, json, i + 1, end, true, out);
        }
        i = end + 1;
      } else {
        int from = i;
        while (i < length && json.charAt(i) > ' ' && !isPunctuation(json.charAt(i))) {
          i++;
        }
        value(key, json, from, i, false, out);
      }
    }
    return out.toString();
  }

  void punctuation(char c, StringBuilder out) {
    out.append(c);
  }

  void key(String key, StringBuilder out) {
    out.append('"').append(key).append('"');
  }

  /** Writes a string or literal; {@code key} is the last key before it. */
  void value(String key, String json, int from, int to, boolean quoted, StringBuilder out) {
    String quote = quoted ? "\"" : "";
    out.append(quote).append(json, from, to).append(quote);
  }

  private static boolean isPunctuation(char c) {
    return c == '{' || c == '}' || c == '[' || c == ']' || c == ',' || c == ':';
  }

  private static int stringEnd(String json, int from, int limit) {
    int i = from;
    while (i < limit && json.charAt(i) != '"') {
      i += json.charAt(i) == '\\' ? 2 : 1;
    }
    return Math.min(i, limit);
  }

  private static boolean colonFollows(String json, int from) {
    int i = from;
    while (i < json.length() && json.charAt(i) <= ' ') {
      i++;
    }
    return i < json.length() && json.charAt(i) == ':';
  }
}
