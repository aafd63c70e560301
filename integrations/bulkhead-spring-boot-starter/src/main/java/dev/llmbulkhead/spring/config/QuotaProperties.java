package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.quota.Quota;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;

/**
 * The provider's rates.
 *
 * @param rule How the provider charges. By default, settled.
 * @param requestsPerMinute Requests per minute.
 * @param tokensPerMinute Tokens per minute, input and output together.
 * @param inputTokensPerMinute Input tokens per minute.
 * @param outputTokensPerMinute Output tokens per minute.
 * @param requestsPerDay Requests per day.
 * @param tokensPerDay Tokens per day, input and output together.
 * @param outputWeight What one output token finally costs.
 */
@ConfigurationPropertiesSource
public record QuotaProperties(
    @Nullable Rule rule,
    @Nullable Long requestsPerMinute,
    @Nullable Long tokensPerMinute,
    @Nullable Long inputTokensPerMinute,
    @Nullable Long outputTokensPerMinute,
    @Nullable Long requestsPerDay,
    @Nullable Long tokensPerDay,
    @Nullable Integer outputWeight) {

  /** A quota that sets nothing. */
  public static final QuotaProperties NONE =
      new QuotaProperties(null, null, null, null, null, null, null, null);

  /** The presets of {@link Quota}. */
  public enum Rule {
    SETTLED,
    OPENAI,
    AZURE,
    ANTHROPIC,
    GEMINI,
    BEDROCK
  }

  Quota toQuota(Rule usual) {
    return applyTo(
        switch (rule == null ? usual : rule) {
          case SETTLED -> Quota.settled();
          case OPENAI -> Quota.openAi();
          case AZURE -> Quota.azure();
          case ANTHROPIC -> Quota.anthropic();
          case GEMINI -> Quota.gemini();
          case BEDROCK -> Quota.bedrock();
        });
  }

  /** Returns {@code quota} with the figures that are set here. */
  public Quota applyTo(Quota quota) {
    quota = with(quota, requestsPerMinute, Quota::requestsPerMinute);
    quota = with(quota, tokensPerMinute, Quota::tokensPerMinute);
    quota = with(quota, inputTokensPerMinute, Quota::inputTokensPerMinute);
    quota = with(quota, outputTokensPerMinute, Quota::outputTokensPerMinute);
    quota = with(quota, requestsPerDay, Quota::requestsPerDay);
    quota = with(quota, tokensPerDay, Quota::tokensPerDay);
    return with(quota, outputWeight, Quota::outputWeight);
  }
}
