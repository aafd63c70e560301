package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.spring.config.QuotaProperties.Rule;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/**
 * One deployment of a bulkhead.
 *
 * @param provider Whose API it speaks. Without one, it is wherever Spring AI's own properties say.
 * @param endpoint Its base URL. By default, the public one of OpenAI, Anthropic or Google.
 * @param apiKey Its key, which is sent to its endpoint alone.
 * @param model The model that it runs. By default, the one that a call asks for.
 * @param deploymentName Its name at Azure. By default, the model.
 * @param apiVersion A dated version of Azure's API, in place of /openai/v1.
 * @param region Its region of Bedrock.
 * @param quota Its rates. Their rule is by default its provider's.
 * @param maxConcurrent How many calls may run on it at once.
 * @param contextLimit The most tokens of input and output in one call.
 * @param tier Lower tiers are preferred. By default, 0.
 * @param spillAfter How long a call waits for a lower tier before it comes here. By default, 0.
 * @param draining Whether it takes only the calls whose state it holds.
 */
@ConfigurationPropertiesSource
public record DeploymentProperties(
    @Nullable Provider provider,
    @Nullable String endpoint,
    @Nullable String apiKey,
    @Nullable String model,
    @Nullable String deploymentName,
    @Nullable String apiVersion,
    @Nullable String region,
    @NestedConfigurationProperty @Nullable QuotaProperties quota,
    @Nullable Integer maxConcurrent,
    @Nullable Long contextLimit,
    @Nullable Integer tier,
    @Nullable Duration spillAfter,
    @Nullable Boolean draining) {

  /** The providers, each with the chat model of Spring AI that speaks its API. */
  public enum Provider {
    OPENAI("OpenAiChatModel", Rule.OPENAI),
    AZURE("OpenAiChatModel", Rule.AZURE),
    ANTHROPIC("AnthropicChatModel", Rule.ANTHROPIC),
    GOOGLE("GoogleGenAiChatModel", Rule.GEMINI),
    BEDROCK("BedrockProxyChatModel", Rule.BEDROCK),
    OLLAMA("OllamaChatModel", Rule.SETTLED);

    final String chatModel;
    final Rule rule;

    Provider(String chatModel, Rule rule) {
      this.chatModel = chatModel;
      this.rule = rule;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  Deployment toDeployment() {
    if (spillAfter != null && requireNonNullElse(tier, 0) == 0) {
      throw new IllegalArgumentException("spillAfter is set, but needs a tier above 0");
    }
    Deployment deployment =
        Deployment.of()
            .withTier(requireNonNullElse(tier, 0), requireNonNullElse(spillAfter, Duration.ZERO));
    if (quota != null && !quota.equals(QuotaProperties.NONE)) {
      Rule usual = provider == null ? Rule.SETTLED : provider.rule;
      deployment = deployment.withQuota(Settings.under("quota", () -> quota.toQuota(usual)));
    }
    deployment = with(deployment, maxConcurrent, Deployment::withMaxConcurrent);
    deployment = with(deployment, model, Deployment::withModel);
    deployment = with(deployment, contextLimit, Deployment::withContextLimit);
    return with(deployment, draining, Deployment::withDraining);
  }

  DeploymentTarget toTarget() {
    onlyFor(Provider.AZURE, "deploymentName", deploymentName);
    onlyFor(Provider.AZURE, "apiVersion", apiVersion);
    onlyFor(Provider.BEDROCK, "region", region);
    DeploymentTarget target =
        with(address(), deploymentName == null ? model : null, DeploymentTarget::withModel);
    target = with(target, apiVersion, DeploymentTarget::withApiVersion);
    if (apiKey == null) {
      return target;
    }
    if (apiKey.contains("${")) {
      throw new IllegalArgumentException("apiKey has a placeholder that nothing sets");
    }
    DeploymentTarget keyless = target;
    return Settings.under("api-key", () -> keyless.withKey(apiKey));
  }

  private DeploymentTarget address() {
    return switch (provider) {
      case null -> {
        if (endpoint != null) {
          throw new IllegalArgumentException("provider is not set, but must be with an endpoint");
        }
        yield DeploymentTarget.own();
      }
      case OPENAI -> at("https://api.openai.com/v1", DeploymentTarget::openAi);
      case ANTHROPIC -> at("https://api.anthropic.com", DeploymentTarget::anthropic);
      case GOOGLE -> at("https://generativelanguage.googleapis.com", DeploymentTarget::google);
      case OLLAMA -> at(required("endpoint", endpoint), DeploymentTarget::ollama);
      case AZURE -> {
        String name =
            required("deploymentName or model", deploymentName == null ? model : deploymentName);
        yield at(required("endpoint", endpoint), url -> DeploymentTarget.azure(url, name));
      }
      case BEDROCK -> {
        String where = required("region", region);
        DeploymentTarget usual = Settings.under("region", () -> DeploymentTarget.bedrock(where));
        yield endpoint == null ? usual : at(endpoint, url -> DeploymentTarget.bedrock(where, url));
      }
    };
  }

  private DeploymentTarget at(String usualUrl, Function<String, DeploymentTarget> target) {
    return Settings.under("endpoint", () -> target.apply(requireNonNullElse(endpoint, usualUrl)));
  }

  private String required(String name, @Nullable String value) {
    if (value == null || value.isBlank()) {
      throw new IllegalArgumentException(name + " is not set, but must be for " + provider);
    }
    return value;
  }

  private void onlyFor(Provider only, String name, @Nullable String value) {
    if (value != null && provider != only) {
      throw new IllegalArgumentException(name + " is set, but is only for the provider " + only);
    }
  }

  /** Leaves out the key, and the endpoint, since a wrong one may hold a secret. */
  @Override
  public String toString() {
    return "DeploymentProperties[provider=%s, model=%s]".formatted(provider, model);
  }
}
