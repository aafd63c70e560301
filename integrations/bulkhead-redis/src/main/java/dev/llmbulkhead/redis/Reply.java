package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate.Denial;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the script returns, unless the exchange was out of step. Times are the server's, in µs. */
final class Reply {
  private static final double NEVER = 1e18;

  /** Whether this replica has a place in the line, and no room yet. */
  final boolean mustWait;

  /** Whether the server has taken the terms that the exchange offered. */
  final boolean tookOffer;

  final long now;
  final long generation;
  final long stamp;
  final int replicas;
  final long slots;
  final long tokens;
  final long resetAt;
  final long lastPauseAt;

  /** The end of the last pause of a replica of release 0.1.0, which names no upstream. */
  final long pausedUntil;

  /** What is left of the pauses that other replicas have begun or ended, by upstream. */
  final Map<String, Duration> pauses;

  final @Nullable Survey survey;

  /** What is spent of each allowance of the server's terms. */
  final double[] spent;

  /** One for each question; null unless it is a demand that was denied. */
  final @Nullable Denial[] denials;

  /** The server's terms, unless the replica said that it has them. */
  final @Nullable StoredTerms terms;

  Reply(byte[] bytes, Exchange exchange, Limits known) {
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    mustWait = in.get() != 0;
    tookOffer = in.get() != 0;
    boolean surveyed = in.get() != 0;
    now = (long) in.getDouble();
    generation = (long) in.getDouble();
    stamp = (long) in.getDouble();
    replicas = (int) in.getDouble();
    slots = (long) in.getDouble();
    tokens = (long) in.getDouble();
    pausedUntil = (long) in.getDouble();
    resetAt = (long) in.getDouble();
    lastPauseAt = (long) in.getDouble();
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
    pauses = pauses(in);
    survey = surveyed ? survey(in, now, spent.length) : null;
    terms = in.hasRemaining() ? TermsJson.read(bytes, in.position(), known) : null;
  }

  private static Map<String, Duration> pauses(ByteBuffer in) {
    int count = in.getInt();
    Map<String, Duration> pauses = count == 0 ? Map.of() : new HashMap<>();
    for (int i = 0; i < count; i++) {
      pauses.put(text(in), micros(in.getDouble()));
    }
    return pauses;
  }

  private static Survey survey(ByteBuffer in, long now, int allowances) {
    boolean recovering = in.get() != 0;
    int ofFirstRelease = in.getInt();
    List<String> configurations = List.of(text(in).split(" ", -1));
    var windows = new ArrayList<List<Survey.Charge>>();
    for (int i = 0; i < allowances; i++) {
      var charges = new ArrayList<Survey.Charge>();
      for (int slices = in.getInt(); slices > 0; slices--) {
        // A slice comes back a span after its last charge, so its first is of no use here.
        in.position(in.position() + Double.BYTES);
        long age = Math.max(0, now - (long) in.getDouble()) * 1_000;
        charges.add(new Survey.Charge(age, in.getDouble()));
      }
      windows.add(charges);
    }
    return new Survey(now, recovering, ofFirstRelease, configurations, windows);
  }

  private static String text(ByteBuffer in) {
    byte[] text = new byte[in.getInt()];
    in.get(text);
    return new String(text, UTF_8);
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
