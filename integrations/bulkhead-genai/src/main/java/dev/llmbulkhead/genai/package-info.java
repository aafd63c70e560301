/** The adapter for Google's Gen AI SDK, for the Gemini API and Vertex AI. */
package dev.llmbulkhead.genai;
