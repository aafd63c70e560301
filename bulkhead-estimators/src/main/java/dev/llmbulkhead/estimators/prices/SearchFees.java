package dev.llmbulkhead.estimators.prices;

import dev.llmbulkhead.usage.Price;
import java.math.BigDecimal;
import java.util.List;
import java.util.regex.Pattern;

/** What each maker asks for one web search, in US dollars, as of October 2026. */
final class SearchFees {
  private record Fee(Pattern models, BigDecimal each) {
    Fee(String models, String each) {
      this(Pattern.compile(models), new BigDecimal(each));
    }
  }

  /** The first match holds. Before version 3, Gemini counts all of a call's searches as one. */
  private static final List<Fee> FEES =
      List.of(
          new Fee("claude-|(^|[./])(gpt-|o\\d)", "0.01"),
          new Fee("gemini-[12]", "0.035"),
          new Fee("gemini-", "0.014"),
          new Fee("grok-", "0.005"));

  private SearchFees() {}

  /** Returns {@code price} with the fee of the model's maker, if that is known. */
  static Price addTo(Price price, String model) {
    return FEES.stream()
        .filter(fee -> fee.models.matcher(model).find())
        .findFirst()
        .map(fee -> price.withWebSearchFee(fee.each))
        .orElse(price);
  }
}
