package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One run of the script: what it asks, and who waits for its reply. See {@code exchange.lua}. */
final class Exchange {
  /** The order of the figures in a cost. */
  static final List<Meter> METERS =
      List.of(Meter.REQUESTS, Meter.TOKENS, Meter.INPUT_TOKENS, Meter.OUTPUT_TOKENS);

  private static final int HEADER_BYTES = 49;
  private static final int PAUSE_BYTES = 12;
  private static final int SETTLEMENT_BYTES = 40;
  private static final int DEMAND_BYTES = 43;

  /** The script knows these, and {@link Gate.Patience}, by their position. */
  enum Kind {
    STEP,
    JOIN,
    LEAVE
  }

  /** A question for the server, and when it was first asked. */
  sealed interface Question {
    long since();
  }

  record Ask(Gate.Demand demand, CompletableFuture<Gate.Answer> answer, long since)
      implements Question {}

  record Proposal(SharedTerms terms, CompletableFuture<Limits> outcome, long since)
      implements Question {}

  /**
   * What a replica has to report.
   *
   * @param slots the change since the last exchange; on joining, the total. So too the tokens.
   * @param settlements changes to the quota, by the server's time of the grant that they correct
   * @param pauses nanoseconds that are left of each upstream's pause
   * @param resets whether the quota is to be reset
   */
  record News(
      long slots,
      long tokens,
      Map<Long, QuotaCost> settlements,
      Map<String, Long> pauses,
      boolean resets,
      boolean stopsWaiting) {}

  final Kind kind;
  final List<Question> questions;
  final long sentAt;
  final Thread sender = Thread.currentThread();

  /** Whether it asks for a {@link Survey}. */
  boolean surveys;

  /** Whether it resets the quota. */
  boolean resets;

  /** What it offers in place of the very terms that the replica last got. */
  Configuration.@Nullable Amendment amendment;

  Exchange(Kind kind, List<Question> questions, long sentAt) {
    this.kind = kind;
    this.questions = questions;
    this.sentAt = sentAt;
  }

  /**
   * Returns the script's arguments.
   *
   * @param stamp names the terms that the replica last got from the server
   * @param joining what a join or a leave says besides
   * @param offer terms for the server to take if they are newer than its own, or an amendment's
   */
  @SuppressWarnings("EnumOrdinal")
  List<byte[]> arguments(
      byte[] replica,
      long seq,
      long stamp,
      News news,
      byte[] joining,
      @Nullable StoredTerms offer) {
    int demands = 0;
    for (Question question : questions) {
      demands += question instanceof Ask ? 1 : 0;
    }
    int settlements = news.settlements().size();
    int size = HEADER_BYTES + settlements * SETTLEMENT_BYTES + demands * DEMAND_BYTES;
    for (String upstream : news.pauses().keySet()) {
      size += PAUSE_BYTES + upstream.getBytes(UTF_8).length;
    }
    ByteBuffer out = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    out.put((byte) kind.ordinal()).put(flag(news.stopsWaiting())).put(flag(news.resets()));
    out.put(flag(amendment != null)).put(flag(surveys));
    put(out, seq, stamp, news.slots(), news.tokens());
    out.putInt(news.pauses().size()).putInt(settlements).putInt(demands);
    news.settlements().forEach((grantedAt, change) -> put(out, grantedAt, change));
    news.pauses()
        .forEach(
            (upstream, left) -> {
              byte[] name = upstream.getBytes(UTF_8);
              put(out.putInt(name.length).put(name), left / 1_000);
            });
    for (Question question : questions) {
      if (question instanceof Ask ask) {
        Gate.Demand demand = ask.demand();
        out.put((byte) demand.slots()).put(flag(demand.highPriority()));
        put(out.put((byte) demand.patience().ordinal()), demand.tokens(), demand.cost());
      }
    }
    if (offer == null && kind == Kind.STEP) {
      return List.of(replica, out.array());
    }
    var arguments = new ArrayList<>(List.of(replica, out.array(), joining));
    if (offer != null) {
      arguments.add(String.format(Locale.ROOT, "%019d", offer.revision()).getBytes(UTF_8));
      arguments.add(TermsJson.write(offer));
    }
    return arguments;
  }

  private static void put(ByteBuffer out, long figure, QuotaCost cost) {
    put(out, figure, cost.requests(), cost.tokens(), cost.inputTokens(), cost.outputTokens());
  }

  /** Lua's only numbers are doubles. */
  private static void put(ByteBuffer out, long... figures) {
    for (long figure : figures) {
      out.putDouble((double) figure);
    }
  }

  private static byte flag(boolean set) {
    return (byte) (set ? 1 : 0);
  }
}
