package dev.llmbulkhead.spring.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * The starter's properties from every source, checked and in one spelling. Boot alone would ignore
 * some environment variables, take others for a second bulkhead, and overlook unknown keys.
 */
final class CleanSources {
  private static final ConfigurationPropertyName PREFIX =
      ConfigurationPropertyName.of(StarterProperties.PREFIX);

  /**
   * One property as a source has it.
   *
   * @param shownAs how a message names it
   * @param words its name below the prefix
   */
  private record Entry(String shownAs, List<String> words, String value, boolean isVariable) {
    Key key() {
      Key key = Key.find(words, value.isBlank());
      if (key == null) {
        throw new IllegalArgumentException("is not a known key");
      }
      return key;
    }

    <T> T read(Supplier<T> reader) {
      try {
        return reader.get();
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(shownAs + " " + e.getMessage());
      }
    }
  }

  private CleanSources() {}

  /**
   * Returns the sources, strongest first.
   *
   * @throws IllegalArgumentException naming a property that is wrong
   */
  static List<ConfigurationPropertySource> of(Environment environment) {
    var entries = new LinkedHashMap<ConfigurationPropertySource, List<Entry>>();
    ConfigurationPropertySources.get(environment).forEach(each -> entries.put(each, read(each)));
    Map<Entry, String> names = spell(List.copyOf(entries.values()));
    PlaceholdersResolver placeholders = new PropertySourcesPlaceholdersResolver(environment);
    Set<String> overridden = new HashSet<>();
    var sources = new ArrayList<ConfigurationPropertySource>();
    entries.forEach(
        (source, own) -> {
          var values = new LinkedHashMap<String, String>();
          for (Entry entry : own) {
            String name = Objects.requireNonNull(names.get(entry));
            if (overridden.add(name)) {
              String resolved = String.valueOf(placeholders.resolvePlaceholders(entry.value));
              values.put(
                  name, entry.read(() -> Values.clean(entry.value, resolved, entry.key().type())));
            }
          }
          boolean isListed = source instanceof IterableConfigurationPropertySource;
          sources.add(isListed ? new MapConfigurationPropertySource(values) : source);
        });
    return sources;
  }

  /** Names are spelt as in the weakest source that has them, which is rarely a variable. */
  private static Map<Entry, String> spell(List<List<Entry>> strongestFirst) {
    var names = new Names();
    var spelt = new IdentityHashMap<Entry, String>();
    strongestFirst.reversed().stream()
        .flatMap(List::stream)
        .sorted(Comparator.comparing(Entry::isVariable))
        .forEachOrdered(
            each -> spelt.put(each, each.read(() -> names.spell(each.key(), each.isVariable))));
    return spelt;
  }

  private static List<Entry> read(ConfigurationPropertySource source) {
    var entries = new ArrayList<Entry>();
    boolean hasVariables = false;
    if (source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource variables) {
      hasVariables = true;
      variables.getSource().entrySet().stream()
          .map(variable -> variable(variable.getKey(), String.valueOf(variable.getValue())))
          .filter(Objects::nonNull)
          .forEach(entries::add);
    }
    // Only Boot knows the prefix that an application may have given to all its variables.
    if (entries.isEmpty() && source instanceof IterableConfigurationPropertySource listed) {
      for (ConfigurationPropertyName name : listed.filter(PREFIX::isAncestorOf)) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        if (property != null) {
          entries.add(entry(name, property.getValue(), hasVariables));
        }
      }
    }
    return entries;
  }

  private static Entry entry(ConfigurationPropertyName name, Object value, boolean isVariable) {
    List<String> words =
        IntStream.range(1, name.getNumberOfElements())
            .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
            .toList();
    String shownAs = PREFIX + "." + String.join(".", words);
    if (words.getLast().equals("name") && !(value instanceof CharSequence)) {
      throw new IllegalArgumentException(
          "%s was read as %s, since YAML takes 007 for 7 and no for false. Put it in quotes"
              .formatted(shownAs, value));
    }
    return new Entry(shownAs, words, value.toString(), isVariable);
  }

  private static @Nullable Entry variable(String name, String value) {
    List<String> all = List.of(name.toLowerCase(Locale.ROOT).split("[^\\p{L}\\p{N}]+"));
    if (all.size() > 1 && all.getFirst().equals("llmbulkhead")) {
      return new Entry(name, all.subList(1, all.size()), value, true);
    }
    if (all.size() <= 2 || !all.subList(0, 2).equals(List.of("llm", "bulkhead"))) {
      return null;
    }
    // Kubernetes gives a service named llm-bulkhead variables that begin like this too.
    List<String> words = all.subList(2, all.size());
    boolean isOurs = words.getFirst().equals("bulkheads") || Key.find(words, false) != null;
    return isOurs ? new Entry(name, words, value, true) : null;
  }
}
