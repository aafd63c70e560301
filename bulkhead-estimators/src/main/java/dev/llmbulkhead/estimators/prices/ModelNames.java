package dev.llmbulkhead.estimators.prices;

import java.util.regex.Pattern;

/** The parts of a lower-case model name that say where or which snapshot it is, not which model. */
final class ModelNames {
  private static final Pattern RESOURCE_PATH =
      Pattern.compile(
          "^(?:(?:projects/[^/]+/locations/[^/]+/)?(?:publishers/[^/]+/)?models"
              + "|arn:aws[a-z-]*:bedrock:[^/]*:(?:foundation-model|inference-profile))/");

  /** Gateways that pass the maker's price on. DeepSeek's name there stands for other hosts. */
  private static final Pattern GATEWAY_PREFIX =
      Pattern.compile("^(?:openai|azure|anthropic|google|gemini|vertex_ai|bedrock|mistral|x-?ai)/");

  /** Not four digits, as in gpt-3.5-turbo-1106 or mistral-large-2402: those differ in price. */
  private static final Pattern SNAPSHOT =
      Pattern.compile(
          "(?:(?:-v\\d)?@(?:20\\d{6}|latest|default)|-(?:20\\d\\d-?\\d\\d-?\\d\\d|00\\d|latest))$");

  /** Only after a maker's name and a dot: elsewhere -v2 may be another model. */
  private static final Pattern BEDROCK_VERSION =
      Pattern.compile("^([a-z]+\\.[a-z].*)(?:-v\\d(?::\\d)?|-\\d:\\d)$");

  private ModelNames() {}

  /** Drops Google's {@code models/} or full path, or a Bedrock ARN that names its model. */
  static String withoutPath(String name) {
    return RESOURCE_PATH.matcher(name).replaceFirst("");
  }

  static String withoutGateway(String name) {
    return GATEWAY_PREFIX.matcher(name).replaceFirst("");
  }

  static String withoutSnapshot(String name) {
    return SNAPSHOT.matcher(name).replaceFirst("");
  }

  static String withoutBedrockVersion(String name) {
    return BEDROCK_VERSION.matcher(name).replaceFirst("$1");
  }

  /** Bedrock's ids put the region and the maker before the name that a reply gives. */
  static boolean isBedrockIdOf(String id, String model) {
    return id.indexOf('.') > 0 && id.contains("." + withoutSnapshot(model));
  }
}
