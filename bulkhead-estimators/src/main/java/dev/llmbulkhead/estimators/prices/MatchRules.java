package dev.llmbulkhead.estimators.prices;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Reads the rules by which a genai-prices file matches a name, which must be in lower case. */
final class MatchRules {
  private MatchRules() {}

  static Predicate<String> read(Json rule) {
    Set<String> keys = rule.keys();
    String kind = keys.size() == 1 ? keys.iterator().next() : "";
    Json operand = rule.get(kind);
    return switch (kind) {
      case "or" -> {
        List<Predicate<String>> rules = readAll(operand);
        yield name -> rules.stream().anyMatch(each -> each.test(name));
      }
      case "and" -> {
        List<Predicate<String>> rules = readAll(operand);
        yield name -> rules.stream().allMatch(each -> each.test(name));
      }
      case "equals" -> comparing(operand, String::equals);
      case "starts_with" -> comparing(operand, String::startsWith);
      case "ends_with" -> comparing(operand, String::endsWith);
      case "contains" -> comparing(operand, String::contains);
      case "regex" -> pattern(operand).asPredicate();
      default ->
          throw rule.mustBe(
              "one with a single key: or, and, equals, starts_with, ends_with, contains or regex");
    };
  }

  static Pattern pattern(Json regex) {
    try {
      return Pattern.compile(regex.text());
    } catch (PatternSyntaxException e) {
      throw regex.mustBe("a regular expression: " + e.getDescription());
    }
  }

  private static List<Predicate<String>> readAll(Json rules) {
    return rules.items().stream().map(MatchRules::read).toList();
  }

  private static Predicate<String> comparing(Json operand, BiPredicate<String, String> test) {
    String text = operand.text().toLowerCase(Locale.ROOT);
    return name -> test.test(name, text);
  }
}
