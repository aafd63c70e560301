/**
 * Estimates a request's input tokens before it is sent. Start at {@link
 * dev.llmbulkhead.estimate.TokenEstimator}.
 *
 * <p>The rest of this page gives the rules of the default estimator, {@link
 * dev.llmbulkhead.estimate.TokenEstimator#modelAware()}.
 *
 * <h2>Text</h2>
 *
 * <p>One pass over the text adds a weight for each character, looked up by a hash of the last two
 * to four characters. It does not copy the prompt. Each of seven public tokenizers has a table of
 * 384 KB, loaded on first use. A request with more than 6,144 characters is sampled evenly, in
 * windows of 48; the sample grows with the square root of the length past 100,000. Very short texts
 * can be off by a token or two. Text that repeats one rare word or pattern many times can be off by
 * a third or more, since its errors do not cancel.
 *
 * <p>Claude's tokenizers are not public. Text is weighed as cl100k and multiplied by 1.1 up to
 * Claude 4.6, and by 1.4 from 4.7. The factors come from recorded calls that held only text: nine
 * that ranged from 0.97 to 1.14, and three from 1.27 to 1.41. That is little evidence, some of it
 * near-identical prompts, and almost all English prose. Expect about 10% error there. Code and
 * other languages are unmeasured and may be further off, until usage corrects it.
 *
 * <h2>Models</h2>
 *
 * <p>The model is the request's, else the bulkhead's. Its name may stand anywhere in the id, in any
 * letter case and with any separators, and the longest known prefix wins. So dated ids, fine-tunes
 * ({@code ft:gpt-4o-mini:…}), Bedrock ids and ARNs, Vertex, OpenRouter and deployments such as
 * {@code prod-gpt4o} all work.
 *
 * <table>
 * <caption>The table that weighs each model's text</caption>
 * <tr><th>Names <th>Table
 * <tr><td>{@code gpt-4o}, {@code gpt-4.1}, {@code gpt-4.5}, {@code gpt-5}, {@code gpt-oss},
 *     {@code o1}, {@code o3}, {@code o4}; as a guess, {@code gpt-6} <td>o200k
 * <tr><td>{@code gpt-4}, {@code gpt-3.5}, {@code text-embedding} <td>cl100k
 * <tr><td>{@code claude} <td>cl100k, scaled. A version that is not known counts as the newest.
 * <tr><td>{@code gemini}, {@code gemma} <td>gemma3, which stands in for the tokenizer of
 *     Gemini 3.1 and later
 * <tr><td>{@code llama} <td>llama3; Llama 2 gets the cautious count
 * <tr><td>{@code qwen}, {@code qwq} <td>qwen3
 * <tr><td>{@code mistral}, {@code ministral}, {@code magistral}, {@code devstral},
 *     {@code codestral}, {@code pixtral}, {@code voxtral} <td>tekken
 * <tr><td>{@code mixtral}, {@code mistral-7b}, {@code pixtral-large}, and other Mistral models
 *     before Tekken <td>1.09 times the larger of cl100k and gemma3: the median for Mistral
 *     7B's tokenizer on 179 texts, of which 80% lie from 0.93 to 1.25
 * <tr><td>{@code deepseek} <td>deepseek3. Distilled models, Ollama's tags included, get Qwen's
 *     or Llama's.
 * <tr><td>{@code nova-micro}, {@code -lite}, {@code -pro}, {@code -premier}, {@code nova-2}
 *     <td>o200k, as a stand-in that rests on three recorded calls
 * <tr><td>{@code grok}, {@code llama-4}; {@code kimi}, {@code glm}, {@code minimax};
 *     {@code command-r}, {@code command-a}, {@code phi-4}, {@code granite}, {@code sonar}
 *     <td>o200k; qwen3; cl100k. These are guesses, checked against no tokenizer. No call to
 *     Grok is among the recordings.
 * <tr><td>Any other <td>Cautious: 1.2 times the larger of cl100k and gemma3
 * </table>
 *
 * <p>Usage corrects every model that has no table of its own. The framing, tool prompts and media
 * prices of the models from Mistral on rest on their chat templates, a few recorded calls or a
 * guess.
 *
 * <p>An unknown model is never an error. It is logged once, as a warning of the logger {@code
 * dev.llmbulkhead.estimate}, for up to 1,024 ids.
 *
 * <h2>The rest of a request</h2>
 *
 * <p>These figures come from the providers' documentation and from recorded calls.
 *
 * <table>
 * <caption>What is counted beside the text</caption>
 * <tr><th>Part <th>Counted as
 * <tr><td>Messages, system content, names <td>Their text, plus the chat template's tokens
 * <tr><td>Tool calls and results <td>Name, arguments and content, plus framing
 * <tr><td>Tool definitions <td>Name, description, and the schema as the provider rewrites it,
 *     plus the hidden prompt for tools: 260 to 800 tokens on Claude
 * <tr><td>Response schema <td>The schema and its hidden prompt; nothing on Gemini 2.5 and
 *     later
 * <tr><td>Built-in tools <td>What one use typically adds, such as 8,500 to 10,000 for web
 *     search on OpenAI and Claude. Real use varies tenfold.
 * </table>
 *
 * <h2>Media</h2>
 *
 * <p>Base64 is never counted as prose. A block's size is the one it states, else the one in the
 * header of its inline data, else a guess from the data's length, else a typical one.
 *
 * <table>
 * <caption>Tokens for media</caption>
 * <tr><th>Type <th>Price <th>Headers read <th>Typical size
 * <tr><td>{@code image} <td>The provider's formula of tiles or patches, with {@code detail}
 *     <td>PNG, JPEG, GIF, WebP <td>1024 × 1024
 * <tr><td>{@code audio} <td>A second: 10 on OpenAI, 25 or 32 on Gemini, else 32 <td>WAV, MP3,
 *     MP4 <td>30 s
 * <tr><td>{@code video} <td>A second: 95 on Gemini 3, else about 300 <td>MP4 <td>30 s
 * <tr><td>{@code document} <td>A page: 258 or 560 on Gemini. Elsewhere its text, plus a
 *     picture: 200 on OpenAI, 1,570 or 1,800 on Claude, none on Mistral or on Bedrock's
 *     Converse without citations. A plain text file: bytes ÷ 4. <td>PDF <td>2 pages, of 800 to
 *     1,200 tokens of text each
 * <tr><td>{@code encrypted} <td>By its length <td> <td>1,000 tokens
 * <tr><td>{@code signature} <td>Nothing <td> <td>
 * <tr><td>Any other <td>1,000 <td> <td>
 * </table>
 *
 * <h2>What a bulkhead learns</h2>
 *
 * <p>With a model-aware estimator, or an adaptive one on top of it, each bulkhead amends its
 * estimates by the complete usage of its calls. Any other estimator's figures stand, and so do
 * prices that you have fixed.
 *
 * <table>
 * <caption>Input that a request does not show</caption>
 * <tr><th>Input <th>Estimated as <th>Known after
 * <tr><td>An earlier response, a conversation, an item named by id <td>Its input and output,
 *     without its instructions and tools. Reasoning counts until the user's next message.
 *     <td>The call that made it
 * <tr><td>A file, a URL, an inline document or recording, cached content, a stored prompt
 *     <td>What it cost that model the last time <td>One call
 * <tr><td>One of those that is new, or encrypted reasoning <td>By the median of the last 5 of
 *     its sort <td>Two calls
 * <tr><td>Hosted tools <td>The median of the last 5 calls with those tools <td>Two calls
 * <tr><td>A deployment's name, or another alias <td>The model that the reply named <td>One
 *     reply
 * <tr><td>Text, for a model with no table of its own <td>Times the median error of the last 9
 *     calls, from 0.5 to 2. Short, middling and long requests learn apart. <td>Three calls
 * </table>
 *
 * <p>Adapters supply all that this needs. With a plain {@code run}, name the state in the request,
 * and pass on {@code Feedback.served} before the call ends. Bedrock's Converse names no model in
 * its replies, so an application inference profile is only corrected from usage.
 *
 * <ul>
 *   <li><b>A call's surprise has one cause:</b> hosted tools, else unknown state, else media, else
 *       the text. So a web search never raises the estimate of a plain call.
 *   <li><b>A tenant goes by its own calls.</b> Until it has enough, it goes by the median of the
 *       last 16 tenants and the first guess, if two tenants have a figure. One tenant's reply is
 *       enough only to give an unknown name a model. {@code estimate(request, options)} takes the
 *       tenant.
 *   <li><b>Hidden input never keeps a call out for good.</b> It raises an estimate no further than
 *       the limits could admit, so that a wrong figure gets corrected.
 *   <li><b>{@code extraInputTokens} beside named state</b> is taken for your own guess at it, and
 *       the larger counts.
 *   <li><b>Only 64-bit digests, figures and models' names are kept,</b> for the 65,536 responses
 *       and 8,192 files last used. They are not shared among replicas, and do not outlast the
 *       process.
 * </ul>
 */
package dev.llmbulkhead.estimate;
