package dev.llmbulkhead.fitter;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import com.knuddels.jtokkit.api.GptBytePairEncodingParams;
import com.knuddels.jtokkit.api.IntArrayList;
import dev.llmbulkhead.estimators.text.Vocabulary;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A real tokenizer: the truth that a table is fitted to. */
interface Tokenizer {
  /** Returns the length of each of the text's tokens, in UTF-8 bytes. */
  int[] tokenLengths(String text);

  default int count(String text) {
    return tokenLengths(text).length;
  }

  /** Returns JTokkit's tokenizer, or one made from a {@code tokenizer.json} in the corpus. */
  static Tokenizer of(Vocabulary vocabulary, Path corpus) {
    var builtIn = Encodings.newLazyEncodingRegistry();
    return switch (vocabulary) {
      case O200K -> of(builtIn.getEncoding(EncodingType.O200K_BASE));
      case CL100K -> of(builtIn.getEncoding(EncodingType.CL100K_BASE));
      case GEMMA3 -> new SentencePieces(definition(corpus, "gemma3"));
      case LLAMA3 -> of(byteLevel(definition(corpus, "llama3")));
      case QWEN3 -> {
        Tokenizer qwen = of(byteLevel(definition(corpus, "qwen3")));
        yield text -> qwen.tokenLengths(Normalizer.normalize(text, Normalizer.Form.NFC));
      }
    };
  }

  private static Tokenizer of(Encoding encoding) {
    int[] lengths = new int[1 << 18];
    return text -> {
      int[] tokens = encoding.encodeOrdinary(text).toArray();
      for (int i = 0; i < tokens.length; i++) {
        if (lengths[tokens[i]] == 0) {
          IntArrayList token = new IntArrayList(1);
          token.add(tokens[i]);
          lengths[tokens[i]] = encoding.decodeBytes(token).length;
        }
        tokens[i] = lengths[tokens[i]];
      }
      return tokens;
    };
  }

  private static JsonNode definition(Path corpus, String name) {
    return JsonMapper.shared()
        .readTree(corpus.resolve("tokenizer-" + name + "/models/tokenizer.json"));
  }

  /** Llama 3 and Qwen 3 merge by rank as OpenAI's tokenizers do, so JTokkit can run them. */
  @SuppressWarnings({"UndefinedEquals", "IdentityHashMapUsage"})
  private static Encoding byteLevel(JsonNode definition) {
    // The file spells each invisible byte as a letter from U+0100 on.
    int[] invisible =
        IntStream.range(0, 256)
            .filter(b -> b <= ' ' || (b >= 127 && b <= 160) || b == 173)
            .toArray();
    Map<byte[], Integer> ranks = new IdentityHashMap<>(); // JTokkit only walks it.
    for (Map.Entry<String, JsonNode> token : definition.at("/model/vocab").properties()) {
      byte[] bytes = new byte[token.getKey().length()];
      for (int i = 0; i < bytes.length; i++) {
        char c = token.getKey().charAt(i);
        bytes[i] = (byte) (c < 256 ? c : invisible[c - 256]);
      }
      ranks.put(bytes, token.getValue().intValue());
    }
    Pattern words =
        Pattern.compile(
            definition.at("/pre_tokenizer/pretokenizers/0/pattern/Regex").stringValue(),
            Pattern.UNICODE_CHARACTER_CLASS);
    return Encodings.newLazyEncodingRegistry()
        .registerGptBytePairEncoding(new GptBytePairEncodingParams("own", words, ranks, Map.of()))
        .getEncoding("own")
        .orElseThrow();
  }
}
