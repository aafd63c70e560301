package dev.llmbulkhead.estimators.text;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The public tokenizers that have a table. */
public enum Vocabulary implements TextCounter {
  O200K,
  CL100K,
  GEMMA3,
  LLAMA3,
  QWEN3,
  TEKKEN,
  DEEPSEEK3;

  @SuppressWarnings("ImmutableEnumChecker") // A cache of an immutable value; a race reads it twice.
  private @Nullable WeightTable table;

  /** Returns the name of the table's resource, beside this class. */
  public String fileName() {
    return name().toLowerCase(Locale.ROOT) + ".weights.gz";
  }

  @Override
  public double tokens(String text, double share) {
    return table().tokens(text, share);
  }

  /** Returns the table, which is read on first use. */
  private WeightTable table() {
    WeightTable loaded = table;
    if (loaded == null) {
      try (InputStream in = Vocabulary.class.getResourceAsStream(fileName())) {
        loaded = WeightTable.read(Objects.requireNonNull(in, fileName()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      table = loaded;
    }
    return loaded;
  }
}
