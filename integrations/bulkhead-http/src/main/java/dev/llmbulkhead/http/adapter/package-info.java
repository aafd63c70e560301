/**
 * What it takes to write an adapter for one more client.
 *
 * <p>Make one {@link dev.llmbulkhead.http.adapter.RequestAdmitter} for each client, and hook in
 * beneath the client's retries. Describe each request as a {@link
 * dev.llmbulkhead.http.adapter.Transport}, and hand it to the admitter. Where a reply's body is an
 * {@code InputStream}, extend {@link dev.llmbulkhead.http.adapter.StreamTransport}, which does the
 * rest. Where it is pushed, show it to the {@link dev.llmbulkhead.http.adapter.Attempt} yourself.
 *
 * <p>{@code OwnAdapterTest} in {@code bulkhead-client-tests} has a whole adapter. {@code
 * bulkhead-okhttp} is an example of a streamed body, and {@code bulkhead-httpclient} of a pushed
 * one.
 *
 * <h2>The request</h2>
 *
 * <ul>
 *   <li>Send none of the head's {@code reservedNames()}, and ask only for its {@code
 *       readableEncodings()}.
 *   <li>In {@code readBody}, write the body to the {@code Payload}, and later send the original. If
 *       it can be read only once, call {@code keepCopy()} first and send the copy.
 *   <li>If the client changes threads before your hook, take {@code admitter.currentCaller()} along
 *       to {@code sendAsync}. {@code ReplyFuture.following} gives a future of your own that keeps
 *       its caller, and notices when it is given up.
 *   <li>Give {@code timeout()} if the client has one, so that it also bounds a wait for an
 *       identical call.
 *   <li>A refusal is a {@code BulkheadRejectedException}. Where the client would retry that, answer
 *       429 with {@code RefusalMarks.errorBody}, which {@code Refusals.find} knows again.
 * </ul>
 *
 * <h2>Targets</h2>
 *
 * <p>Without these, a client is charged to the one target at its own address, and never moves.
 *
 * <ul>
 *   <li>Return true from {@code canRetarget}. In {@code retarget}, start again from the caller's
 *       request: take the {@code Destination}'s {@code uri()} and {@code headers(...)}, and send
 *       the body through its {@code edit()}. If it is {@code foreign()}, nothing beneath may add a
 *       credential or follow a redirect.
 *   <li>A {@code StreamTransport} needs no more. For a pushed reply write {@code hold} and {@code
 *       holdAsync}: where {@code attempt.holdsBack()} at the headers, subscribe a {@code ReadAhead}
 *       to the body, and show the caller nothing until {@code deliver}.
 * </ul>
 *
 * <h2>A pushed reply</h2>
 *
 * <table>
 * <caption>A pushed reply</caption>
 * <tr><th>When <th>Call on the {@code Attempt}
 * <tr><td>The request is sent <td>{@code onCancel}, with the way to hang up. Then fail the
 *     reader with {@code cutOffCause()}.
 * <tr><td>The headers arrive <td>{@code opened}
 * <tr><td>Bytes arrive, before the caller sees them <td>{@code accept}
 * <tr><td>The body ends <td>{@code end}
 * <tr><td>The client fails <td>{@code fail}, which tells a failure to connect, since that
 *     costs nothing
 * <tr><td>The caller stops <td>{@code close}
 * </table>
 *
 * <p>Run the application's callbacks as {@code attempt.caller()}. {@code Collected.closes} hangs up
 * on a body that its caller drops.
 */
package dev.llmbulkhead.http.adapter;
