package dev.llmbulkhead.spring.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How the usage store uses the application's {@code DataSource}.
 *
 * @param writeInterval How long a charge waits to be written. By default, 250ms.
 * @param timeout How long a transaction may take before the database counts as lost. By default,
 *     2s.
 * @param outageGrace How long known accounts are still served without the database. By default, 1m.
 * @param tablePrefix What the tables' names begin with. By default, llm_usage_.
 */
public record JdbcProperties(
    @Nullable Duration writeInterval,
    @Nullable Duration timeout,
    @Nullable Duration outageGrace,
    @Nullable String tablePrefix) {}
