package dev.llmbulkhead.http;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.RequestHead;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where one deployment's requests are sent: its address, its credentials and its name for the
 * model. It is immutable. Give each to {@link HttpBulkhead#withTargets}.
 *
 * {@snippet :
 * var east = DeploymentTarget.azure("https://east.openai.azure.com", "chat").withKey(eastKey);
 * var spare = DeploymentTarget.openAi("https://api.openai.com/v1").withKey(vault::openAiKey);
 * }
 *
 * <p>A target gets only those of the client's headers that are known to be no credential. The one
 * exception is a target at the client's own host that has no key, token or header of its own.
 *
 * <p>A supplier is asked for each attempt and may block, so let it cache. If it throws, the attempt
 * has failed.
 *
 * <p>The headers that every target gets are those of content, API versions and betas, tracing and
 * SDK telemetry. A key is sent as a bearer token, except to Azure ({@code api-key}), Anthropic
 * ({@code x-api-key}) and Google ({@code x-goog-api-key}).
 */
public final class DeploymentTarget {
  private static final String API_VERSION = "api-version";
  private static final String AZURE_KEY = "api-key";

  /** Stands for the header that a key goes in, which may depend on the request. */
  private static final String KEY = "";

  private static final Set<String> HARMLESS_PARAMETERS = Set.of("alt", "beta", API_VERSION);
  private static final Pattern HEADER_NAME = Pattern.compile("[\\w.-]+");
  private static final Pattern HEADER_VALUE = Pattern.compile("[ -~]+");
  private static final Pattern REGION = Pattern.compile("[a-z0-9-]+");

  // These are written only on a fresh copy, before it is returned.
  private final Parts parts;

  private static final class Parts {
    /** Both are null for the client's own address. */
    @Nullable Api api;

    @Nullable URI base;
    boolean azure;
    boolean asksSuppliers;
    @Nullable String model;
    @Nullable String region;
    final Map<String, Supplier<String>> headers = new HashMap<>();
    final Map<String, String> query = new LinkedHashMap<>();
    final Set<String> forwarded = new HashSet<>();
  }

  private DeploymentTarget(Parts parts) {
    this.parts = parts;
  }

  /** Returns wherever the client itself would send a request, with its own credentials. */
  public static DeploymentTarget own() {
    return new DeploymentTarget(new Parts());
  }

  /** Returns OpenAI or a compatible server, by a URL such as {@code https://api.openai.com/v1}. */
  public static DeploymentTarget openAi(String baseUrl) {
    return at(Api.OPENAI, baseUrl);
  }

  /**
   * Returns a deployment of Azure OpenAI, which takes the same requests as {@link #openAi}.
   *
   * @param endpoint such as {@code https://east.openai.azure.com}
   * @param deployment its name at Azure
   */
  public static DeploymentTarget azure(String endpoint, String deployment) {
    return at(Api.OPENAI, endpoint).withModel(deployment).copyWith(copy -> copy.azure = true);
  }

  /**
   * Returns Anthropic or a compatible server, by a URL such as {@code https://api.anthropic.com}.
   */
  public static DeploymentTarget anthropic(String baseUrl) {
    return at(Api.ANTHROPIC, baseUrl);
  }

  /**
   * Returns the Gemini API or Vertex AI, by its URL up to {@code /models}. One with no path gets
   * {@code /v1beta}.
   */
  public static DeploymentTarget google(String baseUrl) {
    return at(Api.GOOGLE, baseUrl);
  }

  /** Returns a server of Ollama's own API, by a URL such as {@code http://localhost:11434}. */
  public static DeploymentTarget ollama(String baseUrl) {
    return at(Api.OLLAMA, baseUrl);
  }

  /**
   * Returns Bedrock in a region. Unless it is given a key, the AWS SDK's adapter signs each request
   * for that region with its client's identity.
   */
  public static DeploymentTarget bedrock(String region) {
    return bedrock(region, "https://bedrock-runtime." + region + ".amazonaws.com");
  }

  /** Does the same as {@link #bedrock(String)} with another endpoint, such as a VPC's. */
  public static DeploymentTarget bedrock(String region, String endpoint) {
    checked("region", region, REGION, "a name such as us-east-1");
    return at(Api.BEDROCK, endpoint).copyWith(copy -> copy.region = region);
  }

  /** Returns a copy that sends this API key, in the header that its API has for one. */
  public DeploymentTarget withKey(String key) {
    return withFixed(KEY, key);
  }

  /** Returns a copy with a key that may change. */
  public DeploymentTarget withKey(Supplier<String> key) {
    return withSupplied(KEY, key);
  }

  /** Returns a copy that sends this bearer token, such as Microsoft Entra's or Google's. */
  public DeploymentTarget withBearer(String token) {
    return withFixed(Api.AUTHORIZATION, bearer(token));
  }

  /** Returns a copy with a bearer token that may change. */
  public DeploymentTarget withBearer(Supplier<String> token) {
    requireNonNull(token, "token");
    return withSupplied(Api.AUTHORIZATION, () -> bearer(token.get()));
  }

  /** Returns a copy that also sends this header, such as an organisation's or a gateway's. */
  public DeploymentTarget withHeader(String name, String value) {
    return withFixed(headerName(name), value);
  }

  /** Returns a copy with a header whose value may change. */
  public DeploymentTarget withHeader(String name, Supplier<String> value) {
    return withSupplied(headerName(name), value);
  }

  /** Returns a copy that also gets the client's header of this name. */
  public DeploymentTarget forwarding(String header) {
    return copyWith(copy -> copy.forwarded.add(headerName(header)));
  }

  /** Returns a copy with this parameter in its URL. Clients log URLs, so keep secrets out. */
  public DeploymentTarget withQuery(String name, String value) {
    return copyWith(copy -> copy.query.put(Api.encode(name), Api.encode(value)));
  }

  /** Returns a copy that uses this dated version of Azure's API, and not {@code /openai/v1}. */
  public DeploymentTarget withApiVersion(String version) {
    return withQuery(API_VERSION, version);
  }

  /** Returns a copy that is asked for this model, in the path or the body, whichever is named. */
  public DeploymentTarget withModel(String model) {
    if (model.isBlank()) {
      throw new IllegalArgumentException("A target's model must not be blank");
    }
    return copyWith(copy -> copy.model = model);
  }

  /** Returns the model that it is asked for, if not the request's. */
  public Optional<String> model() {
    return Optional.ofNullable(parts.model);
  }

  /** Says whether it speaks the API of a request to this URI. */
  public boolean serves(URI request) {
    return parts.api == null || parts.api == Api.of(request);
  }

  /** Says whether it has the scheme, host and port of this URI. */
  public boolean isAt(URI request) {
    return parts.base == null || Destination.sameOrigin(parts.base, request);
  }

  /** Says whether {@link #resolve} asks a supplier, and so may block. */
  public boolean asksSuppliers() {
    return parts.asksSuppliers;
  }

  /**
   * Returns the model that the body of a request must name here, or nothing if any will do.
   *
   * @param inPath the model that the request's own path names
   */
  public Optional<String> modelInBody(URI request, Optional<String> inPath) {
    return Api.of(request).namesModelInBody()
        ? model().or(() -> inPath.filter(named -> parts.base != null))
        : Optional.empty();
  }

  /** Returns where one attempt of a request goes, with the credentials of this moment. */
  public Destination resolve(RequestHead request) {
    URI given = request.uri();
    boolean foreign = !isAt(given) || !parts.headers.isEmpty();
    URI server = parts.base == null ? given : parts.base;
    String origin =
        server.getScheme() == null ? "" : server.getScheme() + "://" + server.getRawAuthority();
    boolean hasKey = parts.headers.containsKey(KEY) || parts.headers.containsKey(Api.AUTHORIZATION);
    return new Destination(
        URI.create(origin + pathFor(given) + queryFor(given, foreign)),
        foreign,
        headersFor(request),
        parts.forwarded,
        Optional.ofNullable(hasKey ? null : parts.region),
        Optional.empty());
  }

  /** Returns the address and the model, and no header or parameter. */
  @Override
  public String toString() {
    return "DeploymentTarget[%s%s]"
        .formatted(parts.base == null ? "own" : parts.base, model().map(", "::concat).orElse(""));
  }

  private String pathFor(URI request) {
    Api api = Api.of(request);
    String path = Api.pathOf(request);
    if (parts.base != null) {
      String operation = api.operationOf(request);
      path = prefix(api, Api.pathOf(parts.base), operation) + operation;
    }
    return parts.model == null ? path : api.withModel(path, parts.model);
  }

  private String prefix(Api api, String base, String operation) {
    if (parts.azure) {
      String root = base.replaceFirst("/openai(/v1)?$", "") + "/openai";
      String version = parts.query.get(API_VERSION);
      if (version == null || version.equals("v1") || version.equals("preview")) {
        return root + "/v1";
      }
      return operation.startsWith("/responses") ? root : root + "/deployments/model";
    }
    return switch (api) {
      case ANTHROPIC -> base.endsWith("/v1") ? base : base + "/v1";
      case GOOGLE -> base.isEmpty() ? "/v1beta" : base;
      default -> base;
    };
  }

  private String queryFor(URI request, boolean foreign) {
    var query = new StringJoiner("&", "?", "").setEmptyValue("");
    String given = request.getRawQuery();
    for (String parameter : given == null ? new String[0] : given.split("&", -1)) {
      String name = parameter.split("=", 2)[0];
      boolean replaced =
          parts.query.containsKey(name) || (name.equals(API_VERSION) && parts.base != null);
      if (!replaced && (!foreign || HARMLESS_PARAMETERS.contains(name))) {
        query.add(parameter);
      }
    }
    parts.query.forEach((name, value) -> query.add(name + "=" + value));
    return query.toString();
  }

  private Map<String, String> headersFor(RequestHead request) {
    Map<String, String> headers = new HashMap<>();
    parts.headers.forEach((name, value) -> headers.put(name, headerValue(value.get())));
    String key = headers.remove(KEY);
    if (key != null) {
      boolean azure =
          parts.base == null
              ? request.headers().keySet().stream().anyMatch(AZURE_KEY::equalsIgnoreCase)
              : parts.azure;
      String name = azure ? AZURE_KEY : Api.of(request.uri()).keyHeader;
      headers.put(name, name.equals(Api.AUTHORIZATION) ? bearer(key) : key);
    }
    return headers;
  }

  private DeploymentTarget withFixed(String name, String value) {
    String checked = headerValue(value);
    return copyWith(copy -> copy.headers.put(name, () -> checked));
  }

  private DeploymentTarget withSupplied(String name, Supplier<String> value) {
    requireNonNull(value, "supplier");
    return copyWith(
        copy -> {
          copy.headers.put(name, value);
          copy.asksSuppliers = true;
        });
  }

  private static DeploymentTarget at(Api api, String url) {
    var parts = new Parts();
    parts.api = api;
    parts.base = baseUrl(url);
    return new DeploymentTarget(parts);
  }

  /** No message quotes the URL, since a wrong one may hold a secret. */
  private static URI baseUrl(String url) {
    try {
      var base = new URI(Objects.requireNonNull(url, "A target's URL is null"));
      if (String.valueOf(base.getScheme()).matches("(?i)https?")
          && base.getRawAuthority() != null
          && !url.matches(".*[@?#].*")) {
        return base;
      }
    } catch (URISyntaxException e) {
      // It is reported as any other wrong URL is.
    }
    throw new IllegalArgumentException(
        "A target's URL must be http(s)://host[:port][/path], with no user, query or fragment");
  }

  private static String bearer(String token) {
    return "Bearer " + headerValue(token);
  }

  private static String headerName(String name) {
    return checked("header name", name, HEADER_NAME, "letters, digits and dashes")
        .toLowerCase(Locale.ROOT);
  }

  /** A client would quote a wrong value in its own error. A key from a file may end its line. */
  private static String headerValue(@Nullable String value) {
    return checked(
        "key, token or header",
        value == null ? "" : value.strip(),
        HEADER_VALUE,
        "printable ASCII, and not empty");
  }

  private static String checked(String what, String text, Pattern allowed, String rule) {
    if (!allowed.matcher(text).matches()) {
      throw new IllegalArgumentException("A target's " + what + " must be " + rule);
    }
    return text;
  }

  private DeploymentTarget copyWith(Consumer<Parts> change) {
    var copy = new Parts();
    copy.api = parts.api;
    copy.base = parts.base;
    copy.azure = parts.azure;
    copy.asksSuppliers = parts.asksSuppliers;
    copy.model = parts.model;
    copy.region = parts.region;
    copy.headers.putAll(parts.headers);
    copy.query.putAll(parts.query);
    copy.forwarded.addAll(parts.forwarded);
    change.accept(copy);
    return new DeploymentTarget(copy);
  }
}
