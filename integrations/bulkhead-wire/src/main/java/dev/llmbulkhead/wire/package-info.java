/**
 * Requests, replies and rate-limit headers as providers write them. Start at {@link
 * dev.llmbulkhead.wire.Endpoint}.
 *
 * <p>Use it to write a gateway, or an adapter for a client that has none. {@code GatewayTest} in
 * this module's tests is a whole gateway: it reads the request, acquires a permit, and relays the
 * reply past a {@link dev.llmbulkhead.wire.ReplyReader}.
 *
 * <p>The tests can replay 447 real exchanges from the test recordings of pydantic-ai (MIT) and
 * OpenLLMetry (Apache-2.0). Usage equals the provider's own figures in every one that has them:
 * whole, byte by byte, cut at random and gzipped. The binary streams of Bedrock, Ollama's own API,
 * the {@code OTHER} formats and most 429 bodies are not among the recordings, and are tested on
 * made-up replies only.
 */
package dev.llmbulkhead.wire;
