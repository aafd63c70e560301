package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.redis.StoredTerms.Origin;
import dev.llmbulkhead.shared.SharedTerms;
import java.lang.System.Logger.Level;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The limits that this replica was built with, and whether they should replace the server's.
 *
 * <p>Of the configurations that live replicas have, the newest is in force. So a redeploy applies
 * with its first replica, an old replica that restarts meanwhile changes nothing, and a rollback
 * applies once the newer replicas are gone. While a configuration stays in force, so does whatever
 * an operator has made of it.
 */
final class Configuration {
  private static final int MOST_REMEMBERED = 32;

  /** A replica whose configuration was replaced gives the newer ones this long to restart. */
  private static final int LEASES_OF_GRACE = 4;

  private static final long NEVER = Long.MAX_VALUE;

  /** Terms to put in place of the server's, and what to log if it takes them. */
  record Amendment(StoredTerms terms, Level level, @Nullable String notice) {}

  /** The same for all replicas that were built with the same limits. */
  final String id;

  private final SharedTerms own;
  private final Function<Limits, SharedTerms> termsOf;
  private final long graceMicros;
  private final BiConsumer<Level, String> log;

  private @Nullable Origin known;
  private long firstSeen = NEVER;
  private long orphanedAt = NEVER;
  private boolean wasInForce;
  private boolean reviewed;

  Configuration(
      SharedTerms own,
      Function<Limits, SharedTerms> termsOf,
      long leaseNanos,
      BiConsumer<Level, String> log) {
    this.id = TermsJson.fingerprint(own.limits());
    this.own = own;
    this.termsOf = termsOf;
    this.graceMicros = LEASES_OF_GRACE * leaseNanos / 1_000;
    this.log = log;
  }

  /** Returns what should replace the server's terms, or null if they stand. */
  @Nullable Amendment review(StoredTerms stored, Survey survey) {
    firstSeen = Math.min(firstSeen, survey.now());
    Limits limits = stored.terms().limits();
    boolean starting = !reviewed;
    reviewed = true;
    Origin origin = stored.origin();
    if (origin == null) {
      return giveOrigin(limits);
    }
    known = origin;
    firstSeen = Math.min(firstSeen, origin.firstSeen().getOrDefault(id, NEVER));
    boolean inForce = origin.configuration().equals(id);
    wasInForce |= inForce;
    boolean orphaned = survey.lacksReplicasOf(origin.configuration());
    orphanedAt = orphaned ? Math.min(orphanedAt, survey.now()) : NEVER;
    boolean abandoned = orphaned && survey.now() - orphanedAt >= (wasInForce ? graceMicros : 0);
    if (!inForce && (abandoned || isNewerThan(origin))) {
      return replace(limits);
    }
    if (starting && !isOwn(limits)) {
      String why =
          inForce
              ? "has an unchanged configuration, and keeps the changes that were made to it since"
              : "follows a newer configuration for as long as a replica has it";
      log.accept(Level.INFO, why + ": " + limits);
    }
    return null;
  }

  /** Terms without an origin may be those of release 0.1.0, so they get today's allowances too. */
  private Amendment giveOrigin(Limits limits) {
    if (known == null && limits.revision() <= own.limits().revision()) {
      return replace(limits);
    }
    String notice =
        known != null || isOwn(limits)
            ? null
            : "cannot tell whether its configuration has changed since the shared limits were"
                + " revised, and keeps them. Change it again to replace them: "
                + limits;
    var terms = new StoredTerms(termsOf.apply(limits), known == null ? ownOrigin() : known);
    return new Amendment(terms, Level.WARNING, notice);
  }

  private Amendment replace(Limits limits) {
    boolean changes = !isOwn(limits);
    long step = changes && limits.revision() < Long.MAX_VALUE ? 1 : 0;
    Limits next = own.limits().withRevision(limits.revision() + step);
    String notice =
        "has a changed configuration, and all replicas now use %s in place of %s"
            .formatted(next, limits);
    return new Amendment(
        new StoredTerms(new SharedTerms(next, own.allowances()), ownOrigin()),
        Level.INFO,
        changes ? notice : null);
  }

  private boolean isOwn(Limits limits) {
    return own.limits().withRevision(limits.revision()).equals(limits);
  }

  private boolean isNewerThan(Origin other) {
    long revision = own.limits().revision();
    return revision == other.initialRevision()
        ? firstSeen > other.firstSeen().getOrDefault(other.configuration(), 0L)
        : revision > other.initialRevision();
  }

  private Origin ownOrigin() {
    var history = new HashMap<>(known == null ? Map.<String, Long>of() : known.firstSeen());
    if (history.size() >= MOST_REMEMBERED) {
      history.values().remove(Collections.min(history.values()));
    }
    history.put(id, firstSeen);
    return new Origin(id, own.limits().revision(), history);
  }
}
