package dev.llmbulkhead.matrix;

import java.util.List;
import java.util.regex.Pattern;

/** Reads what Java 21 prints when a virtual thread parks while it holds a monitor. */
final class Pins {
  static final String OPTION = "-Djdk.tracePinnedThreads=full";

  private static final Pattern TRACE =
      Pattern.compile("(?m)^(Virtual)?Thread\\[#.*\\n(^ {4}\\S.*\\n)+");
  private static final String MONITOR = "<== monitors";

  private Pins() {}

  /**
   * Returns the traces that are the doing of code in {@code packageName}: it parked, or it holds
   * the outermost monitor. An SDK that parks under its own monitor, with us in between, does not
   * count.
   */
  static List<String> by(String packageName, String output) {
    return TRACE
        .matcher(output)
        .results()
        .map(trace -> trace.group())
        .filter(trace -> blames(packageName, trace))
        .toList();
  }

  private static boolean blames(String packageName, String trace) {
    List<String> frames =
        trace.lines().skip(1).filter(frame -> !frame.contains("java.base/")).toList();
    List<String> holders = frames.stream().filter(frame -> frame.contains(MONITOR)).toList();
    return !holders.isEmpty()
        && (frames.getFirst().contains(packageName) || holders.getLast().contains(packageName));
  }
}
