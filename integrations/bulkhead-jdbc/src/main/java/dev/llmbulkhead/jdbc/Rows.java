package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.jdbc.Sheet.Amount;
import dev.llmbulkhead.jdbc.Sheet.Slot;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads and writes accounts' sheets, within one transaction. The tables are in schema.sql. */
record Rows(Sql sql, String replica) {
  private static final String AT_SLOT = " WHERE account_id = ? AND counter_id = ? AND slice = ?";

  private record Row(String accountId, Slot slot, Amount amount) {
    String counterId() {
      return StoredText.id(slot.counterKey());
    }
  }

  private record Edited(String id, Sheet sheet) {}

  /** The order of ids is that of locking and inserting, so that writers do not deadlock. */
  private static SortedMap<String, Account> byId(Collection<Account> accounts) {
    var byId = new TreeMap<String, Account>();
    accounts.forEach(
        account -> byId.put(StoredText.id(account.kind() + ":" + account.name()), account));
    return byId;
  }

  /** Returns a sheet for each account, which is blank if nothing is kept. */
  Map<Account, Sheet> read(Collection<Account> accounts) throws SQLException {
    record Found(@Nullable String plan, Row row) {}
    var sheets = new HashMap<Account, Sheet>();
    var sheetsById = new HashMap<String, Sheet>();
    byId(accounts)
        .forEach(
            (id, account) ->
                sheetsById.put(id, sheets.computeIfAbsent(account, key -> new Sheet())));
    if (accounts.isEmpty()) {
      return sheets;
    }
    List<Found> found =
        sql.query(
            "SELECT (SELECT a.plan FROM llm_usage_accounts a WHERE a.id = m.account_id),"
                + " account_id, counter, slice, lapses_at, amount"
                + " FROM llm_usage_amounts m WHERE account_id IN "
                + Sql.marks(accounts),
            List.copyOf(sheetsById.keySet()),
            row ->
                new Found(
                    row.getString(1),
                    new Row(
                        row.getString(2),
                        new Slot(StoredText.unescape(row.getString(3)), row.getLong(4)),
                        new Amount(row.getLong(5), row.getLong(6)))));
    for (Found each : found) {
      Sheet sheet = Objects.requireNonNull(sheetsById.get(each.row.accountId));
      sheet.plan = each.plan == null ? null : StoredText.unescape(each.plan);
      sheet.amounts.put(each.row.slot, each.row.amount);
    }
    return sheets;
  }

  /** Applies changes under the accounts' locks, drops what has lapsed, and returns the result. */
  Map<Account, Sheet> write(Map<Account, Changes> changes, Clocks clocks) throws SQLException {
    if (changes.isEmpty()) {
      return Map.of();
    }
    SortedMap<String, Account> accounts = byId(changes.keySet());
    lock(accounts);
    Map<Account, Sheet> sheets = read(changes.keySet());
    var writes = new Writes();
    accounts.forEach(
        (id, account) -> {
          Sheet sheet = Objects.requireNonNull(sheets.get(account));
          Sheet before = sheet.copy();
          Changes news = Objects.requireNonNull(changes.get(account));
          news.applyTo(sheet);
          Map<Counter, Long> held = news.held;
          if (held != null) {
            sheet.setHeld(replica, held, clocks.database() + Backlog.LEASE.toMillis());
          }
          sheet.rewind(clocks);
          sheet.dropLapsed(clocks);
          writes.note(id, before, sheet);
        });
    writes.run(sql);
    return sheets;
  }

  /** A new account is locked by inserting it. Of two writers that do so, one must try again. */
  private void lock(SortedMap<String, Account> accounts) throws SQLException {
    var missing = new TreeMap<>(accounts);
    sql.query(
            "SELECT id FROM llm_usage_accounts WHERE id IN "
                + Sql.marks(accounts.keySet())
                + " ORDER BY id FOR UPDATE",
            List.copyOf(accounts.keySet()),
            row -> row.getString(1))
        .forEach(missing::remove);
    sql.updateEach(
        "INSERT INTO llm_usage_accounts (id, kind, name, lapses_at) VALUES (?, ?, ?, 0)",
        missing.entrySet(),
        each ->
            List.of(
                each.getKey(),
                each.getValue().kind().name(),
                StoredText.escape(each.getValue().name())));
  }

  /** The differences between sheets, gathered into one round trip for each kind of statement. */
  private static final class Writes {
    private final List<Row> inserted = new ArrayList<>();
    private final List<Row> updated = new ArrayList<>();
    private final List<Row> deleted = new ArrayList<>();
    private final List<Edited> edited = new ArrayList<>();
    private final List<String> emptied = new ArrayList<>();

    void note(String id, Sheet before, Sheet after) {
      after.amounts.forEach(
          (slot, amount) -> {
            Amount old = before.amounts.remove(slot);
            if (!amount.equals(old)) {
              (old == null ? inserted : updated).add(new Row(id, slot, amount));
            }
          });
      before.amounts.forEach((slot, amount) -> deleted.add(new Row(id, slot, amount)));
      if (after.amounts.isEmpty()) {
        emptied.add(id);
      } else {
        // Even if it is the same: at a stricter isolation, this is how other writers see a
        // conflict.
        edited.add(new Edited(id, after));
      }
    }

    void run(Sql sql) throws SQLException {
      sql.updateEach(
          "INSERT INTO llm_usage_amounts (account_id, counter_id, slice, counter, lapses_at,"
              + " amount) VALUES (?, ?, ?, ?, ?, ?)",
          inserted,
          row ->
              List.of(
                  row.accountId,
                  row.counterId(),
                  row.slot.slice(),
                  StoredText.escape(row.slot.counterKey()),
                  row.amount.lapsesAt(),
                  row.amount.value()));
      sql.updateEach(
          "UPDATE llm_usage_amounts SET lapses_at = ?, amount = ?" + AT_SLOT,
          updated,
          row ->
              List.of(
                  row.amount.lapsesAt(),
                  row.amount.value(),
                  row.accountId,
                  row.counterId(),
                  row.slot.slice()));
      sql.updateEach(
          "DELETE FROM llm_usage_amounts" + AT_SLOT,
          deleted,
          row -> List.of(row.accountId, row.counterId(), row.slot.slice()));
      sql.updateEach(
          "UPDATE llm_usage_accounts SET plan = ?, lapses_at = ? WHERE id = ?",
          edited,
          each -> {
            String plan = each.sheet.plan;
            return Arrays.<@Nullable Object>asList(
                plan == null ? null : StoredText.escape(plan), each.sheet.lapsesAt(), each.id);
          });
      sql.updateEach("DELETE FROM llm_usage_accounts WHERE id = ?", emptied, List::of);
    }
  }

  List<Account> lapsedBy(long time, int most) throws SQLException {
    return sql.query(
        "SELECT kind, name FROM llm_usage_accounts WHERE lapses_at <= ? ORDER BY lapses_at FETCH"
            + " FIRST ? ROWS ONLY",
        List.of(time, most),
        row ->
            new Account(
                Account.Kind.valueOf(row.getString(1)), StoredText.unescape(row.getString(2))));
  }

  List<Account> largest(Counter counter, int count, long now) throws SQLException {
    return sql.query(
        """
        SELECT a.name FROM llm_usage_accounts a JOIN (
          SELECT account_id, SUM(amount) AS total FROM llm_usage_amounts
          WHERE counter_id = ? AND slice >= 0 AND lapses_at > ? GROUP BY account_id
        ) t ON t.account_id = a.id
        WHERE a.kind = 'TENANT' AND t.total > 0 ORDER BY t.total DESC, a.name FETCH FIRST ? ROWS ONLY
        """,
        List.of(StoredText.id(counter.key()), now, count),
        row -> Account.tenant(StoredText.unescape(row.getString(1))));
  }
}
