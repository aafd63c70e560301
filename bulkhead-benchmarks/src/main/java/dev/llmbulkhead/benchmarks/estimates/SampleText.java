package dev.llmbulkhead.benchmarks.estimates;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.Stream;

/** Text made by drawing pieces of a passage at random, so that no branch predictor learns it. */
public enum SampleText {
  ENGLISH(
      "(?<= )",
      """
      The harbour office opens at seven, although the first boats are usually back well before then. \
      Last winter the council asked whether it would be cheaper to move the fish market inland, and a \
      committee spent three months collecting opinions from skippers, buyers and people who live near \
      the quay. Most of them thought that the idea made little sense. Lorries would have to cross the \
      old bridge twice a day, ice would melt on the way, and visitors who come to watch the auction \
      would have nothing left to see. A few were in favour, mainly because of the noise. In its report \
      the committee recommends repairing the roof, replacing two cold stores and limiting deliveries \
      between midnight and five. It also points out that nobody has measured how much the market earns \
      for the town, so any comparison of costs is partly guesswork. Please summarise these findings for \
      a reader in a hurry, list the questions that remain open, and suggest what evidence would settle \
      each of them. Keep the tone neutral and avoid technical language wherever you can.
      """),
  /** The prose of the manual, read from the checkout: English with a real vocabulary. */
  MANUAL("(?<=\n)", "") {
    @Override
    String passage() throws IOException {
      StringBuilder prose = new StringBuilder();
      try (Stream<Path> pages = Files.list(Path.of("docs"))) {
        for (Path page : pages.filter(Files::isRegularFile).sorted().toList()) {
          Files.readAllLines(page).stream()
              .filter(line -> line.matches("[A-Z][^|=;]{40,200}\\."))
              .forEach(line -> prose.append(line).append('\n'));
        }
      }
      return prose.toString();
    }
  },
  CODE(
      "(?<=\n)",
      """
      public List<Invoice> overdue(Customer customer, LocalDate today) throws SQLException {
        String query = "SELECT id, total, due_date FROM invoices WHERE customer_id = ? AND paid = 0";
        try (PreparedStatement statement = connection.prepareStatement(query)) {
          statement.setLong(1, customer.id());
          ResultSet rows = statement.executeQuery();
          while (rows.next()) {
            // Weekends do not count towards the grace period.
            if (businessDays(rows.getDate("due_date").toLocalDate(), today) > GRACE_DAYS) {
              found.add(new Invoice(rows.getLong("id"), rows.getBigDecimal("total")));
            }
          }
        }
      }
      def moving_average(values, window=30):
          totals = [sum(values[i - window:i]) for i in range(window, len(values) + 1)]
          return [round(total / window, 2) for total in totals]
      export async function loadOrders({ page = 1, signal }) {
        const response = await fetch(`/api/orders?page=${page}&size=50`, { signal });
        if (!response.ok) throw new Error(`status ${response.status}`);
        return (await response.json()).items.filter((order) => order.state !== 'cancelled');
      }
      """),
  CHINESE(
      "(?<=[，。、])",
      """
      港口办公室七点开门，不过第一批渔船通常很早就回来了。去年冬天，市议会提出把鱼市搬到内陆是否更省钱，\
      委员会花了三个月时间，向船长、买家和码头附近的居民征求意见。多数人认为这个想法没有道理。\
      卡车每天要两次经过老桥，冰块会在路上融化，来看拍卖的游客也将无处可去。少数人表示赞成，主要是因为噪音。\
      委员会在报告中建议修理屋顶、更换两座冷库，并限制午夜到凌晨五点之间的送货。报告还指出，\
      没有人统计过鱼市给小镇带来多少收入，因此任何成本比较都带有猜测的成分。请为时间紧张的读者总结这些结论，\
      列出尚未解决的问题，并说明需要什么证据才能回答。语气要保持中立，尽量避免使用专业术语。\
      """);

  private final String boundary;
  private final String passage;

  SampleText(String boundary, String passage) {
    this.boundary = boundary;
    this.passage = passage;
  }

  String passage() throws IOException {
    return passage;
  }

  /** Returns texts of about this many bytes of UTF-8. */
  public String[] texts(int count, int bytes) throws IOException {
    String[] pieces = passage().split(boundary, -1);
    Random random = new Random(1);
    return Stream.generate(() -> text(pieces, bytes, random)).limit(count).toArray(String[]::new);
  }

  private static String text(String[] pieces, int bytes, Random random) {
    StringBuilder text = new StringBuilder();
    for (int length = 0; length < bytes; ) {
      String piece = pieces[random.nextInt(pieces.length)];
      text.append(piece);
      length += piece.getBytes(UTF_8).length;
    }
    return text.toString();
  }
}
