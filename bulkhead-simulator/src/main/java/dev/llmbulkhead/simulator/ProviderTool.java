package dev.llmbulkhead.simulator;

import static java.lang.Integer.parseInt;

import java.io.PrintWriter;
import java.time.Duration;
import java.util.spi.ToolProvider;

/**
 * Starts a provider for a module that cannot name this one, such as the demo. The tool {@code
 * simulated-provider} prints the provider's address and returns; the provider lasts as long as the
 * JVM.
 *
 * <p>Its options are {@code --capacity=CALLS}, {@code --slows-down-above=CALLS}, {@code
 * --first-token-millis=N}, {@code --input-token-micros=N}, {@code --output-token-micros=N} and
 * {@code --fails-after=CALLS}.
 */
public final class ProviderTool implements ToolProvider {
  /** Called by the service loader. */
  public ProviderTool() {}

  @Override
  public String name() {
    return "simulated-provider";
  }

  @Override
  public int run(PrintWriter out, PrintWriter err, String... args) {
    var builder = SimulatedProvider.builder().withoutRecording();
    for (String arg : args) {
      if (!apply(arg, builder)) {
        err.println("Unknown option: " + arg);
        return 2;
      }
    }
    out.println(builder.start().uri());
    return 0;
  }

  private static boolean apply(String arg, SimulatedProvider.Builder builder) {
    if (!arg.matches("[a-z-]+=[0-9]{1,9}")) {
      return false;
    }
    int equals = arg.indexOf('=');
    int value = parseInt(arg.substring(equals + 1));
    switch (arg.substring(0, equals)) {
      case "--capacity" -> builder.capacity(value);
      case "--slows-down-above" -> builder.slowsDownAbove(value);
      case "--fails-after" -> builder.failsAfter(value);
      case "--first-token-millis" -> builder.timeToFirstToken(Duration.ofMillis(value));
      case "--input-token-micros" -> builder.timePerInputToken(Duration.ofNanos(1000L * value));
      case "--output-token-micros" -> builder.timePerOutputToken(Duration.ofNanos(1000L * value));
      default -> {
        return false;
      }
    }
    return true;
  }
}
