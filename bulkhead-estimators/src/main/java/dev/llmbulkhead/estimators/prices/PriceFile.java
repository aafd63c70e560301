package dev.llmbulkhead.estimators.prices;

import dev.llmbulkhead.spi.Checks;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import tools.jackson.core.JacksonException;

/** A file of pydantic/genai-prices, full or slim, in its first or second format. */
record PriceFile(List<Provider> providers) {
  private static final Pattern COMPACT_DATE =
      Pattern.compile("-(20\\d\\d)(0[1-9]|1[0-2])([0-3]\\d)(?=[-:]|$)");

  /** The file's rules choose no provider for OpenAI's embeddings, nor Bedrock for any id. */
  private static final List<String> LAST_RESORTS = List.of("openai", "aws");

  record Model(Predicate<String> matches, Schedule schedule) {}

  /**
   * Who sells models.
   *
   * @param isCalled matches other names for the provider
   * @param makes matches the names of models that are taken to be this provider's
   * @param fallbacks the providers whose prices hold for models that this one does not list
   */
  record Provider(
      String id,
      Pattern url,
      Predicate<String> isCalled,
      Predicate<String> makes,
      List<String> fallbacks,
      List<Model> models) {}

  static PriceFile read(InputStream in, String source) throws IOException {
    try {
      Json document = Json.parse(unpacked(in));
      if (!document.isList() || document.items().isEmpty()) {
        throw document.mustBe("a list of providers, as in data.json or data_slim.json");
      }
      return new PriceFile(document.items().stream().map(PriceFile::provider).toList());
    } catch (Json.Unexpected | IOException e) {
      throw unreadable(source, String.valueOf(e.getMessage()), e);
    } catch (JacksonException e) {
      var at = e.getLocation();
      String where =
          at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr();
      throw unreadable(source, e.getOriginalMessage() + where, e);
    }
  }

  private static IOException unreadable(String source, String why, Exception cause) {
    return new IOException("Cannot read genai-prices from " + source + ": " + why, cause);
  }

  private static InputStream unpacked(InputStream in) throws IOException {
    var buffered = new BufferedInputStream(in);
    buffered.mark(2);
    int magic = buffered.read() | buffered.read() << 8;
    buffered.reset();
    return magic == GZIPInputStream.GZIP_MAGIC ? new GZIPInputStream(buffered) : buffered;
  }

  private static Provider provider(Json json) {
    Json fallbacks = json.get("fallback_model_providers");
    Json url = json.get("api_pattern");
    return new Provider(
        json.get("id").text(),
        url.isPresent() ? MatchRules.pattern(url) : Pattern.compile("(?!)"),
        ruleOrNever(json.get("provider_match")),
        ruleOrNever(json.get("model_match")),
        fallbacks.isPresent() ? fallbacks.items().stream().map(Json::text).toList() : List.of(),
        json.get("models").items().stream()
            .map(m -> new Model(MatchRules.read(m.get("match")), FileRates.schedule(m)))
            .toList());
  }

  private static Predicate<String> ruleOrNever(Json rule) {
    return rule.isPresent() ? MatchRules.read(rule) : name -> false;
  }

  /** Returns the look-up among these providers in turn, or with none, by each model's name. */
  Function<String, Optional<Schedule>> finder(List<String> wanted) {
    List<Provider> chosen = wanted.stream().map(this::providerCalled).toList();
    return sent -> {
      String name = ModelNames.withoutPath(sent);
      return (chosen.isEmpty() ? likelyProviders(name) : chosen.stream())
          .flatMap(provider -> find(provider, name).stream())
          .findFirst();
    };
  }

  private Provider providerCalled(String given) {
    String name = given.strip().toLowerCase(Locale.ROOT);
    Predicate<Provider> meant =
        name.contains("://")
            ? provider -> provider.url.matcher(name).lookingAt()
            : provider -> provider.isCalled.test(name);
    return Stream.concat(withId(name), providers.stream().filter(meant))
        .findFirst()
        .orElseThrow(
            () ->
                Checks.invalid(
                    "provider",
                    // A URL may hold a key.
                    name.contains("://") ? "an unknown URL" : given,
                    "one of " + providers.stream().map(Provider::id).toList()));
  }

  private Stream<Provider> likelyProviders(String name) {
    return Stream.concat(
        providers.stream().filter(provider -> provider.makes.test(name)).limit(1),
        LAST_RESORTS.stream().flatMap(this::withId));
  }

  private Stream<Provider> withId(String id) {
    return providers.stream().filter(provider -> provider.id.equalsIgnoreCase(id));
  }

  private Optional<Schedule> find(Provider provider, String name) {
    List<Model> models =
        Stream.concat(Stream.of(provider), provider.fallbacks.stream().flatMap(this::withId))
            .flatMap(each -> each.models.stream())
            .toList();
    return Stream.of(name, COMPACT_DATE.matcher(name).replaceAll("-$1-$2-$3"))
        .flatMap(form -> models.stream().filter(model -> model.matches.test(form)))
        .map(Model::schedule)
        .findFirst();
  }
}
