/** The adapter for LangChain4j's models. */
package dev.llmbulkhead.langchain4j;
