package dev.llmbulkhead.pdf;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * What a file's objects say of its pages, in whatever order they come. A later object replaces an
 * earlier one of the same number, as an update to the file means it to.
 */
final class PageTree {
  /** No provider takes a tenth as many, so a larger count is damage. */
  private static final int MOST_PAGES = 100_000;

  private static final int MOST_NODES = 4096;
  private static final int LAST_OBJECT = 1 << 20;

  private final Map<Integer, Integer> countOfTree = new HashMap<>();
  private final Map<Integer, Integer> treeOfCatalog = new HashMap<>();
  private final BitSet pages = new BitSet();
  private int catalog = Dictionary.NONE;
  private int lastTree;
  private int linearized;

  void accept(int object, Dictionary entries) {
    switch (entries.text("/Type")) {
      case "/Page" -> {
        if (object >= 0 && object < LAST_OBJECT) {
          pages.set(object);
        }
      }
      case "/Pages" -> {
        if (!entries.has("/Parent")) {
          lastTree = entries.number("/Count");
          put(countOfTree, object, lastTree);
        }
      }
      case "/Catalog" -> put(treeOfCatalog, object, entries.reference("/Pages"));
      default -> {
        catalog = entries.has("/Root") ? entries.reference("/Root") : catalog;
        linearized = entries.has("/Linearized") ? entries.number("/N") : linearized;
      }
    }
  }

  private static void put(Map<Integer, Integer> map, int object, int value) {
    if (map.size() < MOST_NODES) {
      map.put(object, value);
    }
  }

  /** Returns the pages by the best evidence that there is, or else {@code guess}. */
  int count(int guess) {
    int stated = countOfTree.getOrDefault(treeOfCatalog.getOrDefault(catalog, LAST_OBJECT), 0);
    for (int count : new int[] {stated, lastTree, linearized, pages.cardinality()}) {
      if (count > 0 && count <= MOST_PAGES) {
        return count;
      }
    }
    return Math.min(guess, MOST_PAGES);
  }
}
