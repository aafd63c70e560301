package dev.llmbulkhead.wire.json;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The parts of a reply's JSON that matter, by exact dotted path from its root. Lists are passed
 * through, so {@code choices.delta} means the delta of every choice.
 */
public final class Selection {
  enum Use {
    DESCEND,
    KEEP_MEMBERS,
    KEEP,
    WEIGH,
    IGNORE
  }

  /** Keeps every member of the root, under its own name. */
  public static final Selection EVERYTHING = new Selection("", Use.KEEP_MEMBERS);

  private static final Selection IGNORED = new Selection("", Use.IGNORE);

  final String path;
  final Use use;

  /** Whether each string at this path is kept, in a list, and not only the last value. */
  boolean collects;

  private final Map<String, Selection> children = new HashMap<>();

  private Selection(String path, Use use) {
    this.path = path;
    this.use = use;
  }

  /**
   * Returns a selection.
   *
   * @param keep values to keep; of several at one path, the last that is not null
   * @param weigh generated text, and containers of it, to be counted and dropped
   */
  public static Selection of(List<String> keep, List<String> weigh) {
    Selection root = new Selection("", Use.DESCEND);
    keep.forEach(path -> root.add(path, Use.KEEP));
    weigh.forEach(path -> root.add(path, Use.WEIGH));
    return root;
  }

  /** Adds paths at which the heads of all strings are kept, as a list. */
  public Selection collecting(String... paths) {
    for (String path : paths) {
      add(path, Use.KEEP).collects = true;
    }
    return this;
  }

  private Selection add(String path, Use use) {
    String[] names = path.split("\\.", -1);
    Selection node = this;
    for (int i = 0; i < names.length - 1; i++) {
      node = node.children.computeIfAbsent(names[i], name -> new Selection("", Use.DESCEND));
    }
    var leaf = new Selection(path, use);
    node.children.put(names[names.length - 1], leaf);
    return leaf;
  }

  Selection child(String name) {
    return switch (use) {
      case DESCEND -> children.getOrDefault(name, IGNORED);
      case KEEP_MEMBERS -> new Selection(name, Use.KEEP);
      case KEEP, WEIGH, IGNORE -> this;
    };
  }
}
