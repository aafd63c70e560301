/** What the adapters for openai-java and anthropic-java share, as those SDKs have one shape. */
package dev.llmbulkhead.http.sdk;
