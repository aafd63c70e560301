package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import org.jspecify.annotations.Nullable;

/**
 * The accounts that this replica used last, as the server had them, to write back if it loses them.
 * See {@code usage-recovery.lua}.
 */
final class AccountCopies {
  static final long MOST_BYTES = 32 << 20;

  /** About what the objects around a copy's name and bytes take. */
  private static final int OVERHEAD_BYTES = 240;

  /** With the number of accounts, this bounds how long one exchange keeps the server busy. */
  private static final int MOST_BYTES_AT_ONCE = 32 << 10;

  @SuppressWarnings("ArrayRecordComponent") // Copies are never compared.
  private record Copy(long generation, byte[] stored) {}

  /** The one that was used last comes last. */
  private final LinkedHashMap<Account, Copy> copies = new LinkedHashMap<>();

  /** Those that the server has lost or an operator has changed, until it sends them anew. */
  private final LinkedHashSet<Account> outdated = new LinkedHashSet<>();

  private long bytes;
  private long generation;
  private long edits;

  boolean isEmpty() {
    return copies.isEmpty();
  }

  boolean hasOutdated() {
    return !outdated.isEmpty();
  }

  /** Returns the generation of the server's data; 0 until it has replied. */
  long generation() {
    return generation;
  }

  /** Returns how many of operators' changes this replica has heard of. */
  long edits() {
    return edits;
  }

  /** Puts up to {@code most} outdated accounts in an exchange, those used last first. */
  void renewSome(UsageExchange exchange, int most) {
    int count = 0;
    long size = 0;
    for (Account account : outdated.reversed()) {
      if (count++ == most || size > MOST_BYTES_AT_ONCE) {
        return;
      }
      exchange.include(account);
      size += sizeOf(account, copies.get(account));
    }
  }

  /** Returns the copy to write back before an account is used; empty if the server needs none. */
  byte[] lost(Account account) {
    Copy copy = outdated.isEmpty() ? null : copies.get(account);
    return copy == null || copy.generation == generation ? new byte[0] : copy.stored;
  }

  /** Reads the news that each reply begins with. */
  void read(ByteBuffer news) {
    long before = generation;
    generation = (long) news.getDouble();
    edits = (long) news.getDouble();
    boolean missedEdits = news.get() != 0;
    if (missedEdits || generation != before) {
      outdated.addAll(copies.keySet());
    }
    for (ByteBuffer edited = Packer.part(news); edited.hasRemaining(); ) {
      Account account = UsageKeys.account(Packer.text(edited));
      if (copies.containsKey(account)) {
        outdated.add(account);
      }
    }
    while (news.hasRemaining()) {
      Account account = UsageKeys.account(Packer.text(news));
      byte[] stored = new byte[news.getInt()];
      news.get(stored);
      keep(account, new Copy(generation, stored));
    }
  }

  private void keep(Account account, Copy copy) {
    forget(account);
    if (copy.stored.length > 0) {
      copies.put(account, copy);
      bytes += sizeOf(account, copy);
    }
    while (bytes > MOST_BYTES) {
      forget(copies.firstEntry().getKey());
    }
  }

  private void forget(Account account) {
    outdated.remove(account);
    bytes -= sizeOf(account, copies.remove(account));
  }

  private static long sizeOf(Account account, @Nullable Copy copy) {
    return copy == null ? 0 : OVERHEAD_BYTES + 2L * account.name().length() + copy.stored.length;
  }
}
