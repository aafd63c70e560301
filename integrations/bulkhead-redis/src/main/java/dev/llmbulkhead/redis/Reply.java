package dev.llmbulkhead.redis;

import dev.llmbulkhead.shared.Gate.Denial;
import dev.llmbulkhead.shared.SharedTerms;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** What the script returns, unless the exchange was out of step. Times are the server's, in µs. */
final class Reply {
  private static final double NEVER = 1e18;

  /** Whether this replica has a place in the line, and no room yet. */
  final boolean mustWait;

  final long now;
  final long generation;
  final long stamp;
  final int replicas;
  final long slots;
  final long tokens;
  final long pausedUntil;

  /** What is spent of each allowance of the server's terms. */
  final double[] spent;

  /** One for each question; null unless it is a demand that was denied. */
  final @Nullable Denial[] denials;

  /** The server's terms, unless the replica said that it has them. */
  final @Nullable SharedTerms terms;

  Reply(byte[] bytes, Exchange exchange) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    mustWait = in.get() != 0;
    now = (long) in.getDouble();
    generation = (long) in.getDouble();
    stamp = (long) in.getDouble();
    replicas = (int) in.getDouble();
    slots = (long) in.getDouble();
    tokens = (long) in.getDouble();
    pausedUntil = (long) in.getDouble();
    spent = new double[in.getInt()];
    for (int i = 0; i < spent.length; i++) {
      spent[i] = in.getDouble();
    }
    denials = new Denial[exchange.questions.size()];
    for (int i = 0; i < denials.length; i++) {
      if (exchange.questions.get(i) instanceof Exchange.Ask) {
        denials[i] = denial(in.get(), in.getDouble(), in.getDouble());
      }
    }
    terms = in.hasRemaining() ? TermsJson.read(bytes, in.position()) : null;
  }

  private static @Nullable Denial denial(int lacks, double wait, double sureWait) {
    return lacks == 0 && wait == 0
        ? null
        : new Denial((lacks & 1) != 0, (lacks & 2) != 0, micros(wait), micros(sureWait), false);
  }

  static Duration micros(double length) {
    return length >= NEVER
        ? ChronoUnit.FOREVER.getDuration()
        : Duration.of((long) Math.ceil(length), ChronoUnit.MICROS);
  }
}
