package dev.llmbulkhead.core.queue;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Flows with the lowest key first. Unlike {@link java.util.PriorityQueue} it moves or removes any
 * flow in logarithmic time. The keys lie beside each other, four children to a node, so that a step
 * among ten thousand tenants touches few cache lines.
 */
final class FlowHeap {
  static final int ABSENT = -1;
  private static final int CHILDREN = 4;
  private static final int FIRST_CAPACITY = 8;

  /** Which of its index fields a flow keeps for this heap. */
  enum Order {
    TURN,
    SIZE,
    LENGTH
  }

  private final Order order;
  private @Nullable Flow[] flows = new Flow[FIRST_CAPACITY];

  /** The key and the tie-breaker of each flow, in pairs. */
  private long[] keys = new long[2 * FIRST_CAPACITY];

  private int size;

  FlowHeap(Order order) {
    this.order = order;
  }

  int size() {
    return size;
  }

  @Nullable Flow first() {
    return flows[0];
  }

  /** Adds {@code flow}, or moves it to its new key. */
  void put(Flow flow, long key, long tie) {
    int index = indexOf(flow);
    if (index == ABSENT) {
      if (size == flows.length) {
        resize(2 * size);
      }
      index = size++;
    }
    settle(index, flow, key, tie);
  }

  void remove(Flow flow) {
    int index = indexOf(flow);
    if (index == ABSENT) {
      return;
    }
    setIndex(flow, ABSENT);
    Flow moved = Objects.requireNonNull(flows[--size]);
    flows[size] = null;
    if (index < size) {
      settle(index, moved, keys[2 * size], keys[2 * size + 1]);
    }
    if (size == 0 && flows.length > 16 * FIRST_CAPACITY) {
      resize(FIRST_CAPACITY);
    }
  }

  /** Moves the gap at {@code index} up or down to where the key belongs, and fills it. */
  private void settle(int index, Flow flow, long key, long tie) {
    int gap = index;
    while (gap > 0 && follows((gap - 1) / CHILDREN, key, tie)) {
      gap = fill(gap, (gap - 1) / CHILDREN);
    }
    if (gap == index) {
      for (int child = leastChild(gap);
          child != ABSENT && precedes(child, key, tie);
          child = leastChild(gap)) {
        gap = fill(gap, child);
      }
    }
    store(gap, flow, key, tie);
  }

  private int leastChild(int parent) {
    int least = CHILDREN * parent + 1;
    int end = Math.min(least + CHILDREN, size);
    for (int child = least + 1; child < end; child++) {
      if (precedes(child, keys[2 * least], keys[2 * least + 1])) {
        least = child;
      }
    }
    return least < size ? least : ABSENT;
  }

  private boolean precedes(int index, long key, long tie) {
    long own = keys[2 * index];
    return own < key || (own == key && keys[2 * index + 1] < tie);
  }

  private boolean follows(int index, long key, long tie) {
    long own = keys[2 * index];
    return own > key || (own == key && keys[2 * index + 1] > tie);
  }

  private int fill(int gap, int from) {
    store(gap, Objects.requireNonNull(flows[from]), keys[2 * from], keys[2 * from + 1]);
    return from;
  }

  private void store(int index, Flow flow, long key, long tie) {
    flows[index] = flow;
    keys[2 * index] = key;
    keys[2 * index + 1] = tie;
    setIndex(flow, index);
  }

  private void resize(int capacity) {
    flows = Arrays.copyOf(flows, capacity);
    keys = Arrays.copyOf(keys, 2 * capacity);
  }

  private int indexOf(Flow flow) {
    return switch (order) {
      case TURN -> flow.turnIndex;
      case SIZE -> flow.sizeIndex;
      case LENGTH -> flow.lengthIndex;
    };
  }

  private void setIndex(Flow flow, int index) {
    switch (order) {
      case TURN -> flow.turnIndex = index;
      case SIZE -> flow.sizeIndex = index;
      case LENGTH -> flow.lengthIndex = index;
    }
  }
}
