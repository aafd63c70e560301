package dev.llmbulkhead.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.Priority;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The request headers that say who is calling. Adapters remove them before sending. Names ignore
 * case, and of several values the last counts.
 *
 * <p>Whoever sets them chooses the tenant and the priority, so only those count that this process
 * made with {@link Caller#headers} or {@link CallHandle#headers}, unless the application is
 * {@linkplain HttpBulkhead#trustingAllHeaders trusting all}.
 */
public final class ReservedHeaders {
  private static final String PREFIX = "llm-bulkhead-";

  /** The tenant, percent-encoded in UTF-8 where it has to be. */
  public static final String TENANT = PREFIX + "tenant";

  /** The admission class, percent-encoded in UTF-8 where it has to be. */
  public static final String CLASS = PREFIX + "class";

  /** {@code normal} or {@code high}. */
  public static final String PRIORITY = PREFIX + "priority";

  /** The longest wait, such as {@code 500ms}, {@code 2s}, {@code 1m} or {@code PT2.5S}. */
  public static final String TIMEOUT = PREFIX + "timeout";

  /** A {@link CallHandle}. */
  public static final String HANDLE = PREFIX + "handle";

  private static final Pattern AMOUNT_AND_UNIT =
      Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?) ?(ms|s|m|h)");
  private static final Pattern LITERAL_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");
  private static final int MAX_QUOTED_CHARS = 40;
  private static final AtomicBoolean WARNED = new AtomicBoolean();

  private ReservedHeaders() {}

  /** Returns whether a header's name starts with {@code llm-bulkhead-}, in any case. */
  public static boolean isReserved(String name) {
    return name.regionMatches(true, 0, PREFIX, 0, PREFIX.length());
  }

  static Caller read(Map<String, ? extends List<String>> headers, Caller base, boolean trustAll) {
    Map<String, String> given = new HashMap<>();
    headers.forEach(
        (anyCase, values) -> {
          if (isReserved(anyCase)) {
            String name = anyCase.toLowerCase(Locale.ROOT);
            for (String value : values) {
              if (trustAll || isOurs(name, value.strip())) {
                given.put(name, HeaderSeal.withoutSeal(value.strip()));
              }
            }
          }
        });
    String handle = given.remove(HANDLE);
    Caller caller = handle == null ? base : CallHandle.named(handle).caller();
    for (Map.Entry<String, String> header : given.entrySet()) {
      String value = header.getValue();
      caller =
          switch (header.getKey()) {
            case TENANT -> caller.withTenant(decode(value));
            case CLASS -> caller.withClass(decode(value));
            case PRIORITY -> caller.withPriority(priority(value));
            case TIMEOUT -> caller.withTimeout(timeout(value));
            default ->
                throw invalid(
                    "a reserved header's name",
                    header.getKey(),
                    "one of " + List.of(TENANT, CLASS, PRIORITY, TIMEOUT, HANDLE));
          };
    }
    return caller;
  }

  static Map<String, String> write(CallerContext caller) {
    Map<String, String> headers = new HashMap<>();
    caller.tenant().ifPresent(tenant -> headers.put(TENANT, encode(tenant)));
    caller.admissionClass().ifPresent(name -> headers.put(CLASS, encode(name)));
    caller.priority().ifPresent(it -> headers.put(PRIORITY, it.name().toLowerCase(Locale.ROOT)));
    caller.timeout().ifPresent(timeout -> headers.put(TIMEOUT, timeout.toString()));
    headers.replaceAll(HeaderSeal::sealed);
    return Map.copyOf(headers);
  }

  /** A gateway's users can send such headers at will, so only the first is logged. */
  private static boolean isOurs(String name, String value) {
    boolean ours = HeaderSeal.isOurs(name, value);
    if (!ours && !WARNED.getAndSet(true)) {
      System.getLogger("dev.llmbulkhead")
          .log(
              System.Logger.Level.WARNING,
              "A request had an llm-bulkhead- header that this process did not make. Such headers"
                  + " are ignored. Make them with Caller.headers(), or use"
                  + " HttpBulkhead.trustingAllHeaders().");
    }
    return ours;
  }

  // The JDK's codec is for forms, where a plus is a space. Here it is a plus, as in a mail address.

  private static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  private static String decode(String value) {
    String escaped = LITERAL_PERCENT.matcher(value).replaceAll("%25").replace("+", "%2B");
    return URLDecoder.decode(escaped, UTF_8);
  }

  private static Priority priority(String value) {
    for (Priority priority : Priority.values()) {
      if (priority.name().equalsIgnoreCase(value)) {
        return priority;
      }
    }
    throw invalid("header " + PRIORITY, value, "normal or high");
  }

  private static Duration timeout(String value) {
    Matcher simple = AMOUNT_AND_UNIT.matcher(value.toLowerCase(Locale.ROOT));
    if (simple.matches()) {
      long unitNanos =
          switch (simple.group(2)) {
            case "ms" -> 1_000_000L;
            case "s" -> 1_000_000_000L;
            case "m" -> 60_000_000_000L;
            default -> 3_600_000_000_000L;
          };
      return Duration.ofNanos(Math.round(Double.parseDouble(simple.group(1)) * unitNanos));
    }
    try {
      return value.equals("0") ? Duration.ZERO : Duration.parse(value);
    } catch (DateTimeParseException e) {
      throw invalid("header " + TIMEOUT, value, "a duration such as 500ms, 2s or PT2.5S");
    }
  }

  private static IllegalArgumentException invalid(String what, String value, String rule) {
    String quoted = value.substring(0, Math.min(value.length(), MAX_QUOTED_CHARS));
    return new IllegalArgumentException(what + " is '" + quoted + "', but must be " + rule);
  }
}
