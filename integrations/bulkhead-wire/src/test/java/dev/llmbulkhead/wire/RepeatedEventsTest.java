package dev.llmbulkhead.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Events that resemble the one before take a short cut, which must read what the parser would. */
class RepeatedEventsTest {
  private static final String EVENT =
      "{'id':'$s','created':$n,'choices':[{'delta':{'content':'$s'}},{'delta':{'content':'$s'}}],"
          + "'delta':{'text':'$s'},'candidates':[{'content':{'parts':[{'text':'$s'}]}}],"
          + "'usageMetadata':{'promptTokenCount':$n,'candidatesTokenCount':$n},'pad':'$s'}";

  private static final List<String> STRINGS =
      List.of("", "a", "abcd", "abcde fgh", "é", "日本", "😀", "\\n", "a\\'b", "\\\\", "\\u00e9");
  private static final List<String> BAD_STRINGS = List.of("\\x", "\t", "'", "\\", "','x':'");
  private static final List<String> NUMBERS = List.of("0", "7", "71", "712", "1700000000000");
  private static final List<String> ODD_NUMBERS = List.of("07", "-7", "7.5", "7e1", "-", "null");

  @Property(tries = 500, seed = "1")
  void aStreamIsReadAlikeInWholeEventsAndInSingleBytes(
      @ForAll WireFormat format, @ForAll Random random) {
    ReplyReader whole = Replies.reader(format);
    ReplyReader single = Replies.reader(format);
    String[] values = new String[EVENT.length()];

    for (int i = 0; i < 20; i++) {
      String event =
          Pattern.compile("\\$.")
              .matcher(EVENT)
              .replaceAll(
                  gap -> {
                    if (values[gap.start()] == null || random.nextInt(3) == 0) {
                      values[gap.start()] = valueOf(gap.group(), random);
                    }
                    return Matcher.quoteReplacement(values[gap.start()]);
                  });
      byte[] bytes = Replies.json(Replies.sse(event));
      whole.accept(bytes);
      for (int at = 0; at < bytes.length; at++) {
        single.accept(bytes, at, 1);
      }

      assertThat(whole.usage()).as(event).isEqualTo(single.usage());
    }
  }

  private static String valueOf(String kind, Random random) {
    boolean odd = random.nextInt(40) == 0;
    List<String> choices =
        kind.equals("$s") ? (odd ? BAD_STRINGS : STRINGS) : (odd ? ODD_NUMBERS : NUMBERS);
    return choices.get(random.nextInt(choices.size()));
  }
}
