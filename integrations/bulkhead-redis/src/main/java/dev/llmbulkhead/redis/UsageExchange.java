package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.redis.StoredAccount.OwnLimits;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One run of the usage script, and who waits for its reply. See {@code usage-exchange.lua}. */
final class UsageExchange {
  /** Something to put to the server. All its methods are called under the guard. */
  interface Question {
    /** Returns the accounts whose unsent changes must reach the server first. */
    List<Account> accounts();

    /** Returns whether it has taken on the next question, to put and answer both as one. */
    default boolean absorb(Question next) {
      return false;
    }

    void write(UsageExchange exchange);

    /** Takes its part of a reply. That may come late, after {@link #cutOff}. */
    void read(ByteBuffer reply);

    /** Is told, at most once, that the server is lost. */
    void cutOff(RuntimeException cause);
  }

  /** The script knows these by their position. */
  private enum Operation {
    SET_HOLD,
    ADD,
    ASK,
    READ,
    RESET,
    SET_LIMITS,
    PAGE,
    ANSWER,
    RESTORE
  }

  private record Ranked(Counter counter, long number) {}

  final long seq;
  final List<Question> questions = new ArrayList<>();

  /** The charges that it carries, which must go again if the server does not take them. */
  final List<UsageHoldings.Charge> charges = new ArrayList<>();

  /** Whether its questions have been cut off. */
  boolean abandoned;

  private final UsageKeys names;
  private final AccountCopies copies;
  private final List<byte[]> keys = new ArrayList<>();
  private final Map<Object, Integer> keyPositions = new HashMap<>();
  private final Map<Counter, Integer> counterPositions = new HashMap<>();
  private final Packer header = new Packer();
  private final Packer operations = new Packer();

  /** These go before all other operations, so that none of those meets an account that is lost. */
  private final Packer restorations = new Packer();

  /**
   * Begins an exchange. It opens a lease if {@code lease} is its own number.
   *
   * @param confirmed the latest exchange that the server has recorded, and so should still know of
   */
  UsageExchange(
      UsageKeys names,
      AccountCopies copies,
      long seq,
      long confirmed,
      long lease,
      long leaseMillis) {
    this.names = names;
    this.copies = copies;
    this.seq = seq;
    header.time(seq).time(lease).time(leaseMillis);
    header.time(confirmed).time(copies.generation()).time(copies.edits());
    keys.add(names.replicas().getBytes(UTF_8));
  }

  List<byte[]> keys() {
    return abandoned ? keys.subList(0, 1) : keys;
  }

  /**
   * Once abandoned it goes without its operations. The server then repeats its reply if it had got
   * them, and else makes sure that they never count.
   */
  List<byte[]> arguments(byte[] replica) {
    var request = new Packer();
    if (!abandoned) {
      request.append(restorations.bytes()).append(operations.bytes());
    }
    return List.of(replica, header.bytes(), request.bytes());
  }

  boolean isEmpty() {
    return keys.size() == 1 && questions.isEmpty();
  }

  void put(Question question) {
    question.write(this);
    begin(Operation.ANSWER, 0);
    questions.add(question);
  }

  /** Has the reply bring a copy of an account, which is first written back if it was lost. */
  void include(Account account) {
    int key = key(account);
    if (copies.lost(account).length == 0) {
      restore(account, key, new byte[0]);
    }
  }

  private void restore(Account account, int key, byte[] copy) {
    Map<Counter, Long> counters =
        copy.length == 0 ? Map.of() : StoredAccount.counters(Packer.wrap(copy));
    begin(restorations, Operation.RESTORE, key).text(copy).number(counters.size());
    counters.forEach(
        (counter, lapsesAt) ->
            restorations
                .number(counter(counter))
                .number(lapsesAt == 0 ? 0 : rankingFor(account, counter, lapsesAt)));
  }

  /** States all that this replica holds on a counter. */
  void setHold(Account account, Counter counter, long held) {
    begin(Operation.SET_HOLD, key(account)).number(counter(counter)).amount(held);
  }

  /** Adds an entry that is to be kept for at least {@code life} milliseconds. */
  void add(Account account, Entry entry, long life) {
    begin(Operation.ADD, key(account));
    slice(account, entry.counter(), entry.lapsesAt()).time(life).amount(entry.amount());
  }

  void ask(Demand demand, OwnLimits guess, List<Draw> draws) {
    begin(Operation.ASK, key(demand.tenant()))
        .time(demand.now())
        .code(demand.isTrial() ? 1 : 0)
        .text(StoredAccount.plan(demand.plan()))
        .text(guess.stored())
        .number(draws.size());
    for (Draw draw : draws) {
      operations.number(key(draw.account()));
      slice(draw.account(), draw.counter(), draw.lapsesAt())
          .amount(draw.limit())
          .amount(draw.most());
    }
  }

  void read(Account account) {
    begin(Operation.READ, key(account));
  }

  void reset(Account account, Counter counter) {
    begin(Operation.RESET, key(account)).number(counter(counter));
  }

  void setLimits(Account tenant, String scope, Map<Counter, Long> limits) {
    begin(Operation.SET_LIMITS, key(tenant))
        .text(Escapes.escape(scope))
        .text(OwnLimits.write(limits));
  }

  void page(Counter counter, long ranking, int from, int size) {
    begin(Operation.PAGE, ranking(counter, ranking)).number(from).number(from + size - 1);
  }

  private Packer begin(Operation operation, int key) {
    return begin(operations, operation, key);
  }

  @SuppressWarnings("EnumOrdinal")
  private static Packer begin(Packer out, Operation operation, int key) {
    return out.code(operation.ordinal()).number(key);
  }

  private Packer slice(Account account, Counter counter, long lapsesAt) {
    return operations
        .number(counter(counter))
        .number(rankingFor(account, counter, lapsesAt))
        .time(lapsesAt);
  }

  private int rankingFor(Account account, Counter counter, long lapsesAt) {
    boolean ranked = account.kind() == Account.Kind.TENANT && !counter.granted();
    return ranked ? ranking(counter, UsageKeys.rankingOf(counter, lapsesAt)) : 0;
  }

  private int key(Account account) {
    Integer position = keyPositions.get(account);
    if (position == null) {
      position = declare(names.of(account));
      keyPositions.put(account, position);
      byte[] lost = copies.lost(account);
      if (lost.length > 0) {
        restore(account, position, lost);
      }
    }
    return position;
  }

  private int ranking(Counter counter, long number) {
    return keyPositions.computeIfAbsent(
        new Ranked(counter, number), absent -> declare(names.ranking(counter, number)));
  }

  private int declare(String key) {
    keys.add(key.getBytes(UTF_8));
    return keys.size();
  }

  private int counter(Counter counter) {
    Integer position = counterPositions.get(counter);
    if (position == null) {
      position = counterPositions.size() + 1;
      counterPositions.put(counter, position);
      header
          .text(StoredAccount.name(counter))
          .time(counter.cycle().sliceMillis())
          .time(counter.cycle().length().toMillis())
          .code(counter.unit() == Unit.REQUESTS ? 1 : 0);
    }
    return position;
  }
}
