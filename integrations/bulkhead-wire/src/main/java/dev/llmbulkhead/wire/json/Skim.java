package dev.llmbulkhead.wire.json;

/**
 * What a {@link Selection} found in one JSON object of a reply.
 *
 * @param fields the kept values, each under its dotted path; good only until the next skim
 * @param textTokens roughly how many tokens of generated text the object held
 * @param listed whether the object was an element of an array at the root
 */
public record Skim(JsonObject fields, double textTokens, boolean listed) {}
