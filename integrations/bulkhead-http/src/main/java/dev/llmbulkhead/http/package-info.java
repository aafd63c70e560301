/**
 * The settings, the caller and the refusals of calls through an adapted client.
 *
 * <p>An adapter reads each request and reply at the HTTP layer, so every retry and every round of a
 * tool loop is admitted and settled. These rules hold for all adapters. A POST to {@code /messages}
 * with an {@code anthropic-version} header counts as Anthropic's under any prefix.
 *
 * <h2>How long a call holds its capacity</h2>
 *
 * <p>The caller gets the provider's bytes unchanged and as they arrive. A call holds its capacity
 * until its reply has ended, failed, or been closed or cancelled. A stream reports its usage on the
 * way. A reply that is cut off or states no usage reports an estimate of its output. An attempt
 * that the provider turned away, or that never connected, is marked {@code Feedback.unserved()},
 * even with feedback switched off. The capacity is back before the caller sees the end of the
 * reply, so a tool loop needs only one slot. With OpenAI's chat streams that end is {@code [DONE]},
 * after the chunk with the finish reason.
 *
 * <p>Close a reply that you leave unfinished. One that is dropped unclosed is released when it is
 * collected. With the JDK's client that holds for the bodies of {@code ofInputStream}, {@code
 * ofLines} and {@code ofPublisher}, and for any {@code AutoCloseable} that you map them to.
 *
 * <h2>Request bodies</h2>
 *
 * <p>A body is read as it passes, and one that cannot be parsed is admitted on an estimate from its
 * size. A string, an array or a file is then sent from where it is. A body that may work only once,
 * such as a stream or any of a {@code WebClient}'s, is kept in memory, up to 128 MiB. Above that it
 * is admitted unread by its length, and fails if that is unknown.
 *
 * <p>A request of 16 KB or more that has to wait lets go of its prompt, unless it may be
 * deduplicated. Its events show the model, the cap and the reservation, but no text.
 *
 * <h2>Upstreams</h2>
 *
 * <p>What a reply teaches holds for its upstream: the host, the model and the account. An upstream
 * has the same name in every replica.
 *
 * <table>
 * <caption>Whose account a request is on</caption>
 * <tr><th>Request <th>Its account
 * <tr><td>To an Azure resource <td>The resource, whatever the key or token
 * <tr><td>With an Azure deployment, or a Vertex project and location, in its path <td>That,
 *     whatever the bearer token
 * <tr><td>With a JWT <td>Its issuer and subject, so a refresh changes nothing
 * <tr><td>With an AWS key, temporary or not <td>The AWS account, which the key's id encodes
 * <tr><td>With an access token of Google or Anthropic <td>One account for all such
 * <tr><td>With any other key or token <td>That credential
 * </table>
 *
 * <p>A client whose opaque bearer token has been replaced three times, with no old one coming back,
 * is taken to refresh one account's token. A change after a 429 counts a quarter as much, since
 * that is also how applications fail over. To decide yourself, name the upstream with {@code
 * withUpstream} in the defaults.
 *
 * <h2>Cancelling</h2>
 *
 * <table>
 * <caption>How to cancel a call</caption>
 * <tr><th>Call <th>Cancel it, waiting or running, by
 * <tr><td>Blocking <td>An interrupt. While it runs, that works as far as it does in the bare
 *     client.
 * <tr><td>The JDK's {@code sendAsync}, or a future of openai-java, anthropic-java, Bedrock or
 *     google-genai <td>Cancelling the future or completing it, as {@code orTimeout} does. The
 *     same on a derived future, once no other waits; with the JDK's, any cancel.
 * <tr><td>LangChain4j's future <td>Cancelling that very future
 * <tr><td>An SDK's asynchronous stream <td>{@code close()}
 * <tr><td>LangChain4j's publisher, {@code WebClient} <td>Cancelling the subscription
 * <tr><td>LangChain4j's stream with a handler <td>{@code StreamingHandle.cancel()} once it
 *     runs; before that, a handle
 * <tr><td>OkHttp <td>{@code Call.cancel()}
 * </table>
 *
 * <p>Where a cancel cannot get through, use a {@link dev.llmbulkhead.http.CallHandle}.
 *
 * <h2>Deduplication</h2>
 *
 * <p>If the bulkhead deduplicates, identical plain calls of one protected client share one reply.
 * It is read whole first, and each caller then reads a copy of its own. Streams, bodies that cannot
 * be parsed and the attempts of an admitted call never share.
 *
 * <p>Calls share only if their tenant, class, URL and headers are the same, whatever your own key
 * function says. Only tracing headers, request ids and the SDKs' retry count are left out of that.
 * Your {@code withShareResult} is not applied to these replies. If a leader is cancelled or meets
 * its HTTP timeout, a follower takes over. A follower fails with its client's own timeout error
 * once its leader has been silent for that long. Spring's clients do not show their timeouts, so
 * their followers keep none.
 *
 * <p>A shared call that is asynchronous, goes by a handle or uses OkHttp runs on a virtual thread
 * of its own, where the caller's thread-locals are not set.
 *
 * <h2>Admitted once</h2>
 *
 * <p>Inside the callback of {@code run}, {@code stream} or a batch, a protected client on the same
 * bulkhead does not admit again. Its requests are attempts of that call. They use its slot and
 * tokens, and keep them held until they end. The first uses the call's quota charge, and each later
 * one is charged to the quota only.
 *
 * <p>This holds for asynchronous calls, retries and tool loops too. A request that reaches the
 * adapter after its call has ended is admitted on its own. For a permit from {@code acquire}, use
 * {@code Caller.anonymous().within(bulkhead, permit)}. A wrapper that forwards to a bulkhead is
 * known by its {@code name()}.
 */
package dev.llmbulkhead.http;
